"""Runs the tasks through og, against the model in OG_BASE_URL and OG_MODEL.

scripts/with-local-model 1.7B python3 benches/small_models/run.py target/release/og

Tasks go by number, and nothing of their text is printed without --verbose, so that og can be
measured by someone who has not seen them.
"""

import argparse
import difflib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tasks import NAMING_NO_FILE, NAMING_THEIR_FILE, NPM_PACKAGES, TASKS, Edit, Kind, Task

SECONDS_PER_ATTEMPT = 240
SECONDS_PER_TEST = 20
# An edit that passes the test but rewrites much else is not a solution.
MAX_CHANGED_LINES = 25
# With -S, Python has loaded none of the tasks' modules yet, so `import` finds the project's copy.
PYTHON = ["python3", "-BS"]
# A version manager's shim would not find its Python from another HOME.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
HIDDEN_PYTHON = """\
import os, {module}
assert os.path.samefile({module}.__file__, '{module}.py')
def raises(error, function, *arguments):
    try:
        function(*arguments)
    except error:
        return True
    return False
"""
REQUIRE_ASSERT = "const assert = require('assert')\n"


@dataclass
class Result:
    task: Task
    is_solved: bool
    attempts: int
    seconds: float


def install_packages(folder: Path) -> None:
    missing = [f"{n}@{v}" for n, v in NPM_PACKAGES.items() if not (folder / "node_modules" / n).exists()]
    if missing:
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *missing], check=True)


def apply(edits: Iterable[Edit], project: Path) -> None:
    for path, old, new in edits:
        text = (project / path).read_text()
        if old not in text:
            sys.exit(f"{path} is not as the tasks expect. They were written for Python 3.11.")
        (project / path).write_text(text.replace(old, new))


def lay_out(task: Task, project: Path, packages: Path) -> None:
    if task.source in NPM_PACKAGES:
        shutil.copytree(packages / "node_modules" / task.source, project)
        (project / "check.js").write_text(f"{REQUIRE_ASSERT}{task.shown}\n")
    else:
        project.mkdir()
        # Every task's module is there, so that the right one has to be found.
        for source in {other.source for other in TASKS} - NPM_PACKAGES.keys():
            shutil.copy(Path(sysconfig.get_path("stdlib"), source), project)
        (project / "check.py").write_text(f"import {Path(task.source).stem}\n\n{task.shown}\n")
    apply([task.fault] if task.fault else [], project)


def shown_test(task: Task) -> list[str]:
    return ["node", "check.js"] if task.source in NPM_PACKAGES else [*PYTHON, "check.py"]


def hidden_test(task: Task) -> list[str]:
    if task.source in NPM_PACKAGES:
        return ["node", "-e", REQUIRE_ASSERT + task.hidden]
    return [*PYTHON, "-c", HIDDEN_PYTHON.format(module=Path(task.source).stem) + task.hidden]


def passes(test: list[str], project: Path) -> bool:
    try:
        subprocess.run(
            test,
            cwd=project,
            env={"PATH": PATH},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS_PER_TEST,
            check=True,
        )
    except subprocess.SubprocessError:
        return False
    return True


def lines_of(project: Path) -> list[str]:
    files = sorted(path for path in project.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return [line for path in files for line in path.read_text(errors="replace").splitlines()]


def changed_lines(before: list[str], project: Path) -> list[str]:
    diff = list(difflib.unified_diff(before, lines_of(project), n=0, lineterm=""))[2:]
    return [line for line in diff if not line.startswith("@@")]


def flaws(task: Task, packages: Path) -> list[str]:
    """A test that the reference edit turns from failing to passing does run the project's copy."""
    tests = {"shown": shown_test(task), "hidden": hidden_test(task)}
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        lay_out(task, project, packages)
        before = lines_of(project)
        found = [f"the {name} test passes unedited" for name, test in tests.items() if passes(test, project)]
        apply(task.solution, project)
        found += [
            f"the {name} test fails edited" for name, test in tests.items() if not passes(test, project)
        ]
        if len(changed_lines(before, project)) > MAX_CHANGED_LINES:
            found.append("the reference edit is too long")
    return found


def verify(tasks: dict[int, Task], packages: Path) -> None:
    found = [f"task {number}: {flaw}" for number, task in tasks.items() for flaw in flaws(task, packages)]
    if found:
        sys.exit("\n".join(found))
    print(f"In {len(tasks)} tasks, both tests fail before the reference edit and pass after it.")


def run_og(og: str, task: Task, attempts: int, project: Path, home: Path) -> str:
    """Gives its stderr."""
    check = " ".join(shown_test(task))
    model = {name: os.environ[name] for name in ("OG_BASE_URL", "OG_MODEL")}
    flags = ["--approve", "edits", "--quick", "--check", check, "--attempts", str(attempts)]
    try:
        stderr = subprocess.run(
            [og, *flags, "-p", task.prompt],
            cwd=project,
            env={**model, "PATH": PATH, "HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS_PER_ATTEMPT * attempts,
            check=False,
        ).stderr
    except subprocess.TimeoutExpired as error:
        stderr = (error.stderr or b"") + b"\ntimed out\n"
    return stderr.decode(errors="replace")


def solve(task: Task, options: argparse.Namespace) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        home, project = Path(folder, "home"), Path(folder, "project")
        home.mkdir()
        lay_out(task, project, options.packages)
        if passes(hidden_test(task), project):
            sys.exit("A hidden test passes before any edit. Run with --verify.")
        before, started = lines_of(project), time.monotonic()
        stderr = run_og(options.og, task, options.attempts, project, home)
        seconds, changed = time.monotonic() - started, changed_lines(before, project)
        if options.verbose:
            print(task.prompt, stderr, *changed, sep="\n", file=sys.stderr)
        is_solved = len(changed) <= MAX_CHANGED_LINES and passes(hidden_test(task), project)
    return Result(task, is_solved, sum(line.startswith("Attempt ") for line in stderr.splitlines()), seconds)


def print_totals(results: list[Result], most_attempts: int) -> None:
    groups = {
        "name their file": NAMING_THEIR_FILE,
        "name no file": NAMING_NO_FILE,
        **{kind.value: [task for task in TASKS if task.kind is kind] for kind in Kind},
        "all": TASKS,
    }
    for label, tasks in groups.items():
        if group := [result for result in results if result.task in tasks]:
            solved = [result for result in group if result.is_solved]
            at_once = sum(result.attempts == 1 or most_attempts == 1 for result in solved)
            print(f"{label:16} solved {len(solved)} of {len(group)}, solved by the first attempt {at_once}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("og", nargs="?", type=os.path.abspath)
    parser.add_argument("--attempts", type=int, default=5, metavar="N")
    parser.add_argument("--only", nargs="+", type=int, choices=range(1, len(TASKS) + 1), metavar="NUMBER")
    parser.add_argument("--verify", action="store_true", help="test the tasks themselves, without og")
    parser.add_argument("--verbose", action="store_true", help="show each request, og's stderr and the edit")
    parser.add_argument("--packages", type=Path, default=Path("target/bench-packages"))
    options = parser.parse_args()
    if not options.og and not options.verify:
        parser.error("give the path of og, or --verify")
    install_packages(options.packages)
    tasks = {
        number: task for number, task in enumerate(TASKS, 1) if not options.only or number in options.only
    }
    if options.verify:
        verify(tasks, options.packages)
        return
    results = []
    for number, task in tasks.items():
        result = solve(task, options)
        results.append(result)
        verdict = "solved" if result.is_solved else "failed"
        print(
            f"{number:2} {task.kind.value:14} {verdict} {result.seconds:4.0f} s  attempts: {result.attempts}",
            flush=True,
        )
    print_totals(results, options.attempts)


if __name__ == "__main__":
    main()
