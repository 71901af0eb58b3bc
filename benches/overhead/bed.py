"""A scratch project and home folder, and what Linux says of a process."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from model import Model


@dataclass
class Bed:
    home: Path
    project: Path
    variables: dict[str, str] = field(default_factory=dict)

    def own_environment(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": os.environ["PATH"], **self.variables}

    def environment(self, model: Model, **more: str) -> dict[str, str]:
        return {**self.own_environment(), "OG_BASE_URL": model.url, "OG_MODEL": "mock", **more}

    def configure(self, settings: str) -> None:
        (self.home / ".config/og").mkdir(parents=True, exist_ok=True)
        (self.home / ".config/og/config.toml").write_text(settings)


def source(name: str, functions: int) -> str:
    """Four lines a function."""
    return "".join(
        f"def {name}_step_{number}(value):\n    return value + {number}\n\n\n" for number in range(functions)
    )


@contextlib.contextmanager
def scratch() -> Iterator[Bed]:
    """With a git repository of 21 files."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        bed = Bed(Path(folder, "home"), Path(folder, "project"))
        bed.home.mkdir()
        (bed.project / "src").mkdir(parents=True)
        (bed.project / "README.md").write_text("# Sample\n")
        for number in range(20):
            (bed.project / f"src/part{number}.py").write_text(source(f"part{number}", 20))
        git = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first"
        subprocess.run(git, shell=True, cwd=bed.project, check=True)
        yield bed


def memory_mib(pid: int, field: str = "VmHWM") -> float:
    """`wait4` would count the memory of this Python, which the child had until `exec`."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_ms(pid: int) -> dict[str, float]:
    """By thread."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return {task.name: int((task / "schedstat").read_text().split()[0]) / 1e6 for task in tasks}
