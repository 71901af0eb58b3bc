"""How time and memory grow with a long turn, a large conversation and a large project."""

import json
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from bed import Bed, memory_mib, scratch, source
from model import Json, Model, Reply

DONE = Reply(text=["Done."])


def turn(
    og: Path, bed: Bed, script: Callable[[int], Reply], *flags: str, **settings: str
) -> tuple[Model, float, float]:
    """The model, the seconds and the peak MiB."""
    peaks = []

    def answer(serial: int, _body: bytes) -> Reply:
        peaks.append(memory_mib(child.pid))
        return script(serial)

    model, quiet, started = Model(answer), subprocess.DEVNULL, time.perf_counter()
    environment = bed.environment(model, OG_MAX_STEPS="10000", **settings)
    command: list[str | Path] = [og, "--approve", "all", "-p", "go", *flags]
    child = subprocess.Popen(
        command, cwd=bed.project, env=environment, stdin=quiet, stdout=quiet, stderr=quiet
    )
    if child.wait() != 0:
        raise SystemExit("the turn failed")
    return model, time.perf_counter() - started, peaks[-1]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def long_turn(og: Path, steps: int) -> None:
    """The window is so large that nothing is compacted, which is the worst case."""

    def script(serial: int) -> Reply:
        return (
            Reply(calls=[("read", {"path": f"src/part{serial % 20}.py", "limit": 12})])
            if serial < steps
            else DONE
        )

    with scratch() as bed:
        before = children_cpu()
        model, _, peak = turn(og, bed, script, OG_CONTEXT_WINDOW="100000000")
        seconds = children_cpu() - before
    sent = sum(exchange.size for exchange in model.exchanges) / 1e6
    print(f"a turn of {steps:4} steps: {seconds:6.2f} s of CPU, {peak:6.1f} MiB, {sent:.1f} MB sent")


def large_conversation(og: Path, megabytes: int) -> None:
    """All of it is history that goes into the next request, which is the worst case."""
    with scratch() as bed:
        turn(og, bed, lambda _: DONE)
        log = next(bed.home.glob(".config/og/sessions/*.jsonl"))
        text = source("long", 1000)[:10_000]
        pair = [{"role": "user", "text": text}, {"role": "assistant", "parts": [{"text": text}]}]
        lines = "".join(json.dumps({"type": "message", "message": message}) + "\n" for message in pair)
        log.write_text(log.read_text() + lines * (megabytes * 1_000_000 // len(lines)))
        model, seconds, peak = turn(og, bed, lambda _: DONE, "-c", OG_CONTEXT_WINDOW="100000000")
    print(
        f"resuming {megabytes:2} MB:      {seconds:6.2f} s, {peak:6.1f} MiB, {model.exchanges[0].size / 1e6:.1f} MB sent"
    )


def large_project(og: Path, files: int) -> None:
    def script(serial: int) -> Reply:
        return Reply(calls=[("bash", {"command": f"touch new{serial}"})]) if serial < 10 else DONE

    with scratch() as bed:
        text = source("filler", 130)
        for number in range(files):
            path = bed.project / f"area{number % 40}/part{number % 2000}/file{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        subprocess.run(
            [og, "map"], cwd=bed.project, env={"HOME": str(bed.home)}, check=True, capture_output=True
        )
        # og reads a file again for as long as it is too young for its time to be trusted.
        time.sleep(2)
        model, _, _ = turn(og, bed, script)
        pairs = zip(model.exchanges, model.exchanges[1:], strict=False)
        first, *later = ((after.arrived - before.answered) * 1000 for before, after in pairs)
        size = files * len(text) / 1e6
        print(
            f"a command among {files:4} files ({size:.0f} MB): the first {first:.0f} ms, then {statistics.median(later):.0f} ms"
        )


def cold_project(og: Path, files: int) -> None:
    with scratch() as bed:
        for number in range(files):
            path = bed.project / f"part{number % 2000}/file{number}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(source(f"file{number}", 5))
        started = time.perf_counter()
        model, _, _ = turn(og, bed, lambda _: DONE)
        print(
            f"first request among {files} files, with no index: {model.exchanges[0].arrived - started:.2f} s"
        )


def cpu_seconds(og: Path, bed: Bed, replies: list[Reply]) -> float:
    """For one turn with everything approved."""
    before = children_cpu()
    script = [*replies, DONE]
    turn(og, bed, lambda serial: script[serial], OG_CONTEXT_WINDOW="100000000")
    return children_cpu() - before


def edit(path: str, old: str, new: str, every: bool = False) -> tuple[str, Json]:
    return "edit", {"path": path, "oldText": old, "newText": new, "replaceAll": every}


def many_hunks(og: Path, hunks: int) -> float:
    with scratch() as bed:
        blocks = (f"old {number}\n" + f"kept {number}\n}}\n" * 2 for number in range(hunks))
        (bed.project / "many.txt").write_text("".join(blocks))
        return cpu_seconds(og, bed, [Reply(calls=[edit("many.txt", "old", "new", every=True)])])


def many_files(og: Path, files: int) -> float:
    with scratch() as bed:
        for number in range(files):
            (bed.project / f"file{number}.txt").write_text(f"old {number}\n")
        return cpu_seconds(og, bed, [Reply(calls=[edit(f"file{n}.txt", "old", "new") for n in range(files)])])


def tenfold(og: Path, what: str, measure: Callable[[Path, int], float], count: int) -> None:
    small, large = (statistics.median(measure(og, size) for _ in range(3)) for size in (count, count * 10))
    print(
        f"accepting {count} {what}, and {count * 10}: {small:.3f} s and {large:.3f} s of CPU, {large / small:.1f} times"
    )


def edits_of_a_large_file(og: Path, edits: int) -> None:
    with scratch() as bed:
        text = source("large", 14_000)
        (bed.project / "large.txt").write_text(text)
        replies = [Reply(calls=[edit("large.txt", f"value + {n * 50}\n", "value\n")]) for n in range(edits)]
        seconds = cpu_seconds(og, bed, replies)
        stored = sum(path.stat().st_size for path in bed.home.glob(".config/og/sessions/*"))
    print(
        f"{edits} edits of a {len(text) // 1000} KB file: {stored / 1e6:.2f} MB stored, {seconds:.2f} s of CPU"
    )


def run(og: Path) -> None:
    for steps in (500, 5000):
        long_turn(og, steps)
    for megabytes in (5, 50):
        large_conversation(og, megabytes)
    for files in (0, 7000):
        large_project(og, files)
    cold_project(og, 100_000)
    tenfold(og, "hunks", many_hunks, 2000)
    tenfold(og, "files", many_files, 200)
    edits_of_a_large_file(og, 200)
