"""What a command costs in a draft, beside Codex's sandbox, and whether a build there starts warm."""

import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from bed import Bed, scratch
from model import Model, Reply
from peers import command_for

COMMANDS = 20
CRATES = 8


def turn(command: list[str | Path], bed: Bed, model: Model, **more: str) -> None:
    quiet = subprocess.DEVNULL
    environment = bed.environment(model, **more)
    subprocess.run(command, cwd=bed.project, env=environment, stdin=quiet, capture_output=True, check=True)


def command_times(agent: str, program: Path, bed: Bed) -> tuple[float, float]:
    """The first command's milliseconds, and the median of the later ones. Each changes one file."""
    has_run: list[bool] = []

    def script(serial: int, body: bytes) -> Reply:
        if serial == COMMANDS:
            has_run.append(all(f"ran-{number * 7}".encode() in body for number in range(COMMANDS)))
            return Reply(text=["Done."])
        line = f"echo {serial} >> README.md && echo ran-$(({serial} * 7))"
        call = ("exec_command", {"cmd": line}) if agent == "codex" else ("bash", {"command": line})
        return Reply(calls=[call])

    model = Model(script)
    flags = ["--sandbox", "workspace-write"] if agent == "codex" else ["--approve", "draft"]
    turn([*command_for(agent, program, bed, model), *flags], bed, model)
    if has_run != [True]:
        raise SystemExit(f"{agent} did not run every command")
    pairs = zip(model.exchanges, model.exchanges[1:], strict=False)
    first, *later = ((after.arrived - before.answered) * 1000 for before, after in pairs)
    return first, statistics.median(later)


def add_files(og: Path, bed: Bed, files: int) -> None:
    for number in range(files):
        path = bed.project / f"area{number % 40}/part{number % 7000}/file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"file {number}\n")
    git = "git add . && git -c user.name=t -c user.email=t@example.com -c gc.auto=0 commit -qm more"
    subprocess.run(git, shell=True, cwd=bed.project, check=True)
    subprocess.run([og, "map"], cwd=bed.project, env={"HOME": str(bed.home)}, check=True, capture_output=True)
    os.sync()
    # og reads a file again for as long as it is too young for its time to be trusted.
    time.sleep(2)


def commands(og: Path, codex: Path, rounds: int) -> None:
    with scratch() as small, scratch() as large:
        add_files(og, large, 70_000)
        cases = {
            "og, 21 files": ("og", og, small),
            "og, 70,000 files": ("og", og, large),
            "Codex, 21 files": ("codex", codex, small),
        }
        # They take turns, so that a busy moment hits all alike.
        runs = [{name: command_times(*case) for name, case in cases.items()} for _ in range(rounds)]
    later = []
    for name in cases:
        first = statistics.median(run[name][0] for run in runs)
        later.append(statistics.median(run[name][1] for run in runs))
        print(f"{name:18} the first command {first:6.1f} ms, each later one {later[-1]:6.1f} ms")
    print(f"Codex / og: {later[2] / later[0]:.1f}; 70,000 files / 21: {later[1] / later[0]:.2f}")


def warm_build(og: Path) -> None:
    """The user has checked a chain of crates. The model edits the last one, and checks again."""
    results: list[str] = []

    def script(serial: int, body: bytes) -> Reply:
        if serial > 0:
            results.append(json.loads(body)["messages"][-1]["content"])
            return Reply(text=["Done."])
        edit = {"path": f"crate{CRATES - 1}/src/lib.rs", "oldText": "+ 1", "newText": "+ 2"}
        return Reply(calls=[("edit", edit), ("bash", {"command": "cargo check --offline"})])

    with scratch() as bed:
        (bed.project / "Cargo.toml").write_text("[workspace]\nmembers = ['crate*']\nresolver = '2'\n")
        (bed.project / ".gitignore").write_text("target\n")
        for number in range(CRATES):
            crate = bed.project / f"crate{number}"
            (crate / "src").mkdir(parents=True)
            needs = (
                f"[dependencies]\nlast = {{ path = '../crate{number - 1}', package = 'crate{number - 1}' }}"
            )
            manifest = f"[package]\nname = 'crate{number}'\nedition = '2021'\n{needs if number else ''}\n"
            (crate / "Cargo.toml").write_text(manifest)
            (crate / "src/lib.rs").write_text(f"pub const N: u32 = {'last::N' if number else '0'} + 1;\n")
        model = Model(script)
        rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        turn(["cargo", "check", "--offline"], bed, model, RUSTUP_HOME=rustup)
        turn([og, "--approve", "draft", "-p", "go"], bed, model, RUSTUP_HOME=rustup)
    if "Finished" not in results[0]:
        raise SystemExit(f"the check failed: {results[0]}")
    checked = re.findall(r"Checking (\S+)", results[0])
    print(f"the first cargo check in a draft of {CRATES} built crates, one edited, compiles: {checked}")


def run(og: Path, codex: Path, rounds: int) -> None:
    commands(og, codex, rounds)
    warm_build(og)
