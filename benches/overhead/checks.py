"""What og's own run of a check costs beside the bare command, and how much it compiles."""

import statistics
import subprocess
import time
from pathlib import Path

from bed import Bed, scratch
from model import Model, Reply

SOURCES = 20
MAKEFILE = """\
test: $(patsubst %.c,%.o,$(wildcard *.c))
\t@sleep 0.1
%.o: %.c
\t@cp $< $@; echo compiling $<
"""
TURNS = 12


def check_times(og: Path, bed: Bed) -> tuple[list[float], list[str]]:
    """Each turn edits one line, and og checks it. A check is timed from the last reply to its verdict."""

    def script(serial: int, _: bytes) -> Reply:
        if serial % 2:
            return Reply(text=["Done."])
        return Reply(calls=[("write", {"path": "unit0.c", "content": "x" * serial + "\n"})])

    model = Model(script)
    command: list[str | Path] = [og, "--check", "make"]
    process = subprocess.Popen(
        command,
        cwd=bed.project,
        env=bed.environment(model),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert process.stdin and process.stderr
    times = []
    for _ in range(TURNS):
        print("go", file=process.stdin, flush=True)
        next(line for line in process.stderr if "check passed" in line)
        times.append((time.perf_counter() - model.exchanges[-1].answered) * 1000)
    _, rest = process.communicate("/output\n")
    return times, [line for line in rest.splitlines() if line.startswith("compiling")]


def bare_time(bed: Bed, serial: int) -> float:
    (bed.project / "unit0.c").write_text(str(serial))
    started = time.perf_counter()
    subprocess.run(["bash", "-c", "make"], cwd=bed.project, check=True, capture_output=True)
    return (time.perf_counter() - started) * 1000


def run(og: Path) -> None:
    with scratch() as bed:
        (bed.project / "Makefile").write_text(MAKEFILE)
        (bed.project / ".gitignore").write_text("*.o\n")
        for number in range(SOURCES):
            (bed.project / f"unit{number}.c").write_text("\n")
        bare = statistics.median([bare_time(bed, serial) for serial in range(TURNS)][1:])
        (first, *later), compiled = check_times(og, bed)
    print(
        f"the bare command {bare:.1f} ms; og's first run {first:.1f} ms, each later one {statistics.median(later):.1f} ms"
    )
    print(f"of {SOURCES} built sources with one edited, og's run compiles {len(compiled)}")
