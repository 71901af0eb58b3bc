"""What the evidence for one check and five hunks costs, beside the same runs made directly."""

import statistics
import subprocess
import time
from pathlib import Path

from bed import Bed, scratch
from model import Model, Reply
from samples import shell
from verdict import KINDS

CHECK = "python3 -B -m unittest"
MODULES = [f"unit{number}" for number in range(5)]
ROUNDS = 3


def module(value: int) -> str:
    return f"def value():\n    return {value}\n"


def tests(value: int) -> str:
    imports = "".join(f"import {name}\n" for name in ["time", "unittest", *MODULES])
    checks = "".join(f"        self.assertEqual({name}.value(), {value})\n" for name in MODULES)
    return (
        f"{imports}\nclass Test(unittest.TestCase):\n    def test_all(self):\n        time.sleep(1)\n{checks}"
    )


def files(value: int) -> dict[str, str]:
    return {"test_units.py": tests(value), **{f"{name}.py": module(value) for name in MODULES}}


OLD, NEW = files(1), files(20)


def write(bed: Bed, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (bed.project / name).write_text(text)


def direct_time(bed: Bed) -> float:
    """The old code with the new tests, and then the proposal without each file's change."""
    variants = [{**OLD, "test_units.py": NEW["test_units.py"]}, *({**NEW, name: OLD[name]} for name in NEW)]
    seconds = 0.0
    for texts in variants:
        write(bed, texts)
        seconds += shell(bed, CHECK, passes=False)
    return seconds


def og_time(og: Path, bed: Bed) -> float:
    def script(serial: int, _: bytes) -> Reply:
        if serial:
            return Reply(text=["Done."])
        edits = [{"path": name, "oldText": OLD[name], "newText": NEW[name]} for name in NEW]
        return Reply(calls=[("edit", edit) for edit in edits])

    write(bed, OLD)
    command: list[str | Path] = [og, "--check", CHECK]
    process = subprocess.Popen(
        command,
        cwd=bed.project,
        env=bed.environment(Model(script)),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert process.stdin and process.stderr
    print("go", file=process.stdin, flush=True)
    next(line for line in process.stderr if "check passed" in line)
    started = time.perf_counter()
    next(line for line in process.stderr if "noticed by a check" in line)
    seconds = time.perf_counter() - started
    process.communicate()
    return seconds


def run(og: Path) -> None:
    for kind, setting in KINDS.items():
        direct, own = [], []
        for _ in range(ROUNDS):
            with scratch() as bed:
                bed.configure(f"sandbox.draft = {setting}\n")
                direct.append(direct_time(bed))
                own.append(og_time(og, bed))
        bare, seconds = statistics.median(direct), statistics.median(own)
        print(f"evidence, {kind}: {seconds:.2f} s, or {seconds / bare:.2f} times the direct {bare:.2f} s")
