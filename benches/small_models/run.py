"""Runs the tasks through og or pi, against the model in OG_BASE_URL and OG_MODEL.

scripts/with-local-model 1.7B python3 benches/small_models/run.py og target/release/og
"""

import argparse
import difflib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from tasks import NPM_PACKAGES, TASKS, Task

SECONDS_PER_TASK = 240
# An edit that passes the check but rewrites much else is not a solution.
MAX_CHANGED_LINES = 25
LOAD_MODULE = (
    "import importlib.util as u, sys; s = u.spec_from_file_location('edited', sys.argv[1]);"
    "m = u.module_from_spec(s); s.loader.exec_module(m)\n"
)


def install_packages(folder: Path) -> None:
    missing = [f"{n}@{v}" for n, v in NPM_PACKAGES.items() if not (folder / "node_modules" / n).exists()]
    if missing:
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *missing], check=True)


def lay_out(task: Task, project: Path, packages: Path) -> None:
    if task.source in NPM_PACKAGES:
        shutil.copytree(packages / "node_modules" / task.source, project)
    else:
        # Every task's module is there, so that the right one has to be found.
        for source in {other.source for other in TASKS} - NPM_PACKAGES.keys():
            (project / source).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(sysconfig.get_path("stdlib"), source), project / source)
    if task.fault:
        name, good, bad = task.fault
        (project / name).write_text((project / name).read_text().replace(good, bad))


def passes(task: Task, project: Path) -> bool:
    if task.source in NPM_PACKAGES:
        command = ["node", "-e", f"const assert = require('assert'); {task.check}"]
    else:
        command = [sys.executable, "-I", "-B", "-c", LOAD_MODULE + task.check, task.source]
    return subprocess.run(command, cwd=project, capture_output=True, timeout=20, check=False).returncode == 0


def lines_of(project: Path) -> list[str]:
    files = sorted(path for path in project.rglob("*") if path.is_file())
    return [line for path in files for line in path.read_text(errors="replace").splitlines()]


def command_for(agent: str, program: str, prompt: str, home: Path) -> list[str]:
    if agent == "og":
        return [program, "--approve", "edits", "--quick", "-p", prompt]
    model = os.environ["OG_MODEL"]
    provider = {
        "baseUrl": os.environ["OG_BASE_URL"],
        "api": "openai-completions",
        "apiKey": "none",
        "models": [{"id": model}],
    }
    (home / ".pi/agent").mkdir(parents=True)
    (home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"local": provider}}))
    return [program, "--provider", "local", "--model", model, "-p", prompt]


def attempt(task: Task, agent: str, program: str, packages: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        home, project = Path(folder), Path(folder, "project")
        lay_out(task, project, packages)
        if passes(task, project):
            sys.exit(f"{task.name}: the check passes before any edit")
        before = lines_of(project)
        kept = {name: os.environ[name] for name in ("PATH", "OG_BASE_URL", "OG_MODEL")}
        try:
            subprocess.run(
                command_for(agent, program, task.prompt, home),
                cwd=project,
                env={**kept, "HOME": folder, "PI_OFFLINE": "1"},
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                timeout=SECONDS_PER_TASK,
                check=False,
            )
        except subprocess.TimeoutExpired:
            print("timed out", file=sys.stderr)
        diff = list(difflib.unified_diff(before, lines_of(project), n=0, lineterm=""))[2:]
        print("\n".join(diff), file=sys.stderr)
        changed = sum(not line.startswith("@@") for line in diff)
        return changed <= MAX_CHANGED_LINES and passes(task, project)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=["og", "pi"])
    parser.add_argument("program", type=os.path.abspath)
    parser.add_argument("--only", nargs="+", metavar="TASK")
    parser.add_argument("--packages", type=Path, default=Path("target/bench-packages"))
    options = parser.parse_args()
    install_packages(options.packages)
    tasks = [task for task in TASKS if not options.only or task.name in options.only]
    solved = 0
    for task in tasks:
        started = time.monotonic()
        is_solved = attempt(task, options.agent, options.program, options.packages)
        solved += is_solved
        verdict = "solved" if is_solved else "failed"
        print(f"{task.name:18} {verdict} {time.monotonic() - started:4.0f} s", flush=True)
    print(f"{options.agent}: {solved} of {len(tasks)}")


if __name__ == "__main__":
    main()
