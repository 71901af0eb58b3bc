"""What a copied draft costs: to make, to take over and for each command, beside `cp -a` and a worktree."""

import itertools
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bed import Bed, scratch, source
from drafts import turn
from model import Model, Reply
from samples import DJANGO, GIT, Sample, built, shell, worktree

COMMANDS = 10
# A round copies the project three times.
MAX_ROUNDS = 3


def command(serial: int) -> str:
    return f"echo {serial} >> notes.txt && echo ran-$(({serial} * 7))"


def og_times(og: Path, bed: Bed, commands: int) -> list[float]:
    """The seconds from og's start to the first command's result, and then those of each later command."""
    has_run: list[bool] = []

    def script(serial: int, body: bytes) -> Reply:
        if serial < commands:
            return Reply(calls=[("bash", {"command": command(serial)})])
        has_run.append(all(f"ran-{number * 7}".encode() in body for number in range(commands)))
        return Reply(text=["Done."])

    model, started = Model(script), time.perf_counter()
    turn([og, "--approve", "draft", "-p", "go"], bed, model)
    if has_run != [True] or not (bed.home / ".cache/og/copies").exists():
        raise SystemExit("og did not run every command in a copy")
    later = (after.arrived - before.answered for before, after in itertools.pairwise(model.exchanges[1:]))
    return [model.exchanges[1].arrived - started, *later]


def once(og: Path, bed: Bed, sample: Sample | None) -> dict[str, float]:
    """Before each copy, the last one's writes are flushed."""
    figures = {}
    os.sync()
    # og borrows git's objects, so `cp` is spared them too.
    figures["cp"] = shell(bed, "mkdir ../plain && GLOBIGNORE=.git && cp -a -- * ../plain")
    shutil.rmtree(bed.project.with_name("plain"))
    os.sync()
    with worktree(bed) as (fresh, figures["worktree"]):
        figures["install"] = shell(fresh, f"{sample.install} && {sample.build}") if sample else 0
        figures["bare"] = statistics.median(shell(fresh, command(serial)) for serial in range(COMMANDS))
    os.sync()
    (figures["first"],) = og_times(og, bed, 1)
    os.sync()
    figures["kept"], *later = og_times(og, bed, COMMANDS + 1)
    figures["later"] = statistics.median(later)
    shutil.rmtree(bed.home / ".cache/og/copies")
    return figures


def measure(og: Path, bed: Bed, name: str, rounds: int, sample: Sample | None = None) -> None:
    bed.configure('sandbox.draft = "copy"\n')
    (bed.project / "notes.txt").write_text("Notes\n")
    shell(bed, f"git add . && {GIT} commit -qm more && '{og}' map")
    # og reads a file again for as long as it is too young for its time to be trusted.
    time.sleep(2)
    runs = [once(og, bed, sample) for _ in range(rounds)]
    took = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
    later, bare = took["later"] * 1000, took["bare"] * 1000
    print(name)
    print(f"  a later command    {later:7.1f} ms, bare {bare:.1f} ms: {later - bare:.1f} ms more")
    print(f"  a kept copy        {took['kept']:7.2f} s")
    ratio = took["first"] / took["cp"]
    print(f"  the first copy     {took['first']:7.2f} s, cp -a {took['cp']:.2f} s: {ratio:.2f} times")
    whole = f", with install and build {took['worktree'] + took['install']:.2f} s" if sample else ""
    print(f"  git worktree add   {took['worktree']:7.2f} s{whole}", flush=True)


def run(og: Path, samples: Path, rounds: int, sizes: list[int]) -> None:
    rounds = min(rounds, MAX_ROUNDS)
    disk = subprocess.check_output(["df", "--output=fstype", tempfile.gettempdir()], text=True).split()[-1]
    print(f"Medians of {rounds} on {disk}. A copy is timed from og's start to its first command's result.")
    for files in sizes:
        with scratch() as bed:
            for number in range(files):
                path = bed.project / f"area{number // 1000}/part{number // 10}/file{number}.txt"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(source(f"file{number}", 20))
            measure(og, bed, f"{files:,} generated files", rounds)
    with built(DJANGO, samples) as bed:
        measure(og, bed, f"{DJANGO.name}, installed and compiled", rounds, DJANGO)
