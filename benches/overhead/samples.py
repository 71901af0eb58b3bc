"""The real projects that are measured. As a program, it downloads them into a folder, once."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bed import Bed

GIT = "git -c user.name=t -c user.email=t@example.com -c gc.auto=0"
IGNORED = ".venv\n__pycache__\n*.egg-info\n.pytest_cache\nnode_modules\ntarget\n"
PIP_DOWNLOAD = '"$PYTHON" -m pip download --quiet'
UNPACK = "mkdir project && tar -xzf ./*gz --strip-components 1 -C project"
UV_INSTALL = (
    'uv venv --quiet --offline --python "$PYTHON" && '
    'uv pip install --quiet --offline --no-index --find-links "$DOWNLOADS/wheels" --editable .'
)


@dataclass(frozen=True)
class Sample:
    name: str
    # In an empty folder, it makes `project` and fetches all that `install` needs.
    download: str
    # In the project, with no network. `$DOWNLOADS` is the folder of the download.
    install: str
    build: str


DJANGO = Sample(
    "django-5.2",
    f"{PIP_DOWNLOAD} --no-deps --no-binary django django==5.2 && {UNPACK} && "
    f"{PIP_DOWNLOAD} --dest wheels asgiref==3.8.1 sqlparse==0.5.3 setuptools==69.2.0 wheel==0.45.1",
    UV_INSTALL,
    ".venv/bin/python -m compileall -q django",
)
PYTHON = Sample(
    "itsdangerous-2.2.0",
    f"{PIP_DOWNLOAD} --no-deps --no-binary itsdangerous itsdangerous==2.2.0 && {UNPACK} && "
    f"{PIP_DOWNLOAD} --dest wheels flit_core==3.12.0 pytest==8.3.5 freezegun==1.5.1",
    f"{UV_INSTALL} pytest freezegun",
    ".venv/bin/python -m pytest -q",
)
RUST = Sample(
    "strsim-0.11.1",
    "mkdir -p user/src && touch user/src/lib.rs && "
    """printf '[package]\\nname = "user"\\n[dependencies]\\nstrsim = "=0.11.1"\\n' > user/Cargo.toml && """
    "cargo vendor --quiet --manifest-path user/Cargo.toml vendor >/dev/null && mv vendor/strsim project",
    "cargo fetch --offline",
    "cargo test --offline --lib",
)
JAVASCRIPT = Sample(
    "minimist-1.2.8",
    f"npm pack --silent minimist@1.2.8 >/dev/null && {UNPACK} && cd project && "
    # Its linters and its tools for releases are left out.
    "npm pkg delete devDependencies scripts && npm pkg set scripts.test='tape test/*.js' && "
    "npm install --silent --no-audit --cache ../npm --omit-lockfile-registry-resolved=false "
    "--save-dev tape@5.9.0 && rm -r node_modules",
    'npm ci --offline --no-audit --no-fund --cache "$DOWNLOADS/npm"',
    "npm test",
)


def download(sample: Sample, samples: Path) -> None:
    if (samples / sample.name).exists():
        return
    print(f"Downloading {sample.name}", file=sys.stderr)
    samples.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=samples) as work:
        folder = Path(work, sample.name)
        folder.mkdir()
        environment = {**os.environ, "PYTHON": sys.executable}
        subprocess.run(["bash", "-c", sample.download], cwd=folder, env=environment, check=True)
        folder.rename(samples / sample.name)


def shell(bed: Bed, script: str, passes: bool = True) -> float:
    """Runs it in the project, with no agent. Gives its seconds."""
    command, environment, started = ["bash", "-c", script], bed.own_environment(), time.perf_counter()
    ran = subprocess.run(
        command, cwd=bed.project, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    elapsed = time.perf_counter() - started
    if (ran.returncode == 0) != passes:
        raise SystemExit(f"{script} exited with {ran.returncode}: {(ran.stdout + ran.stderr).decode()}")
    return elapsed


@contextlib.contextmanager
def built(sample: Sample, samples: Path) -> Iterator[Bed]:
    """As its developer has it: in git, installed and built."""
    variables = {
        "DOWNLOADS": str(samples / sample.name),
        "PYTHON": sys.executable,
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        # With no network, npm would wait for news of its next version.
        "npm_config_update_notifier": "false",
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        bed = Bed(Path(folder, "home"), Path(folder, "project"), variables)
        bed.home.mkdir()
        shutil.copytree(samples / sample.name / "project", bed.project, symlinks=True)
        (bed.project / ".gitignore").write_text(IGNORED)
        shell(bed, f"git init -q && {sample.install} && {sample.build}")
        shell(bed, f"git add . && {GIT} commit -qm first")
        yield bed


@contextlib.contextmanager
def worktree(bed: Bed) -> Iterator[tuple[Bed, float]]:
    """A fresh one, and the seconds that git took to make it."""
    fresh = Bed(bed.home, bed.project.with_name("worktree"), bed.variables)
    yield fresh, shell(bed, "git worktree add --quiet --detach ../worktree")
    shell(bed, "rm -rf ../worktree && git worktree prune")


if __name__ == "__main__":
    for each in (DJANGO, PYTHON, RUST, JAVASCRIPT):
        download(each, Path(sys.argv[1]).absolute())
