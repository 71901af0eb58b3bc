"""The grep tool beside ripgrep on Django's source, and how soon a search can be cancelled."""

import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from bed import Bed, scratch
from client import Client
from model import Model, Reply

# Each has under 100 matches, so that og must search every file too.
PATTERNS = [
    "no such text anywhere",
    "def get_queryset_compat|class ModelBase",
    r"\bTRUNCATE\s+\w+",
    "(?i)xyzzy",
]
CALLS = 5


def og_times(og: Path, bed: Bed, pattern: str) -> tuple[list[float], int]:
    """The milliseconds from each call to the next request, and the number of matches."""
    answers: list[str] = []

    def script(serial: int, body: bytes) -> Reply:
        if serial == 0:
            # The repo map looks at the files too, and is given time to finish.
            time.sleep(0.5)
        if serial == CALLS:
            answers.append(json.loads(body)["messages"][-1]["content"])
            return Reply(text=["Done."])
        return Reply(calls=[("grep", {"pattern": pattern})])

    model = Model(script)
    command = [str(og), "-p", "go"]
    subprocess.run(command, cwd=bed.project, env=bed.environment(model), capture_output=True, check=True)
    pairs = zip(model.exchanges, model.exchanges[1:], strict=False)
    times = [(after.arrived - before.answered) * 1000 for before, after in pairs]
    return times, sum(not row.startswith(("[", "No matches")) for row in answers[0].splitlines())


def ripgrep_time(bed: Bed, pattern: str) -> tuple[float, int]:
    command = ["rg", "--no-config", "--hidden", "--glob", "!.git", "--line-number", pattern, "."]
    started = time.perf_counter()
    found = subprocess.run(command, cwd=bed.project, capture_output=True, check=False).stdout
    return (time.perf_counter() - started) * 1000, found.count(b"\n")


def cancel_time(og: Path, bed: Bed) -> float:
    """Of a search through a sparse file of 50 GB, which would take minutes."""
    with (bed.project / "huge").open("wb") as huge:
        huge.truncate(50 << 30)
    model = Model(lambda _serial, _body: Reply(calls=[("grep", {"pattern": "needle", "path": "huge"})]))
    client = Client(og, bed, model, is_plugin=True)
    client.ask("go")
    client.until(lambda: client.heard["toolStarted"] > 0)
    client.wait(0.5)
    if client.heard["toolFinished"]:
        raise SystemExit("the search ended before the cancel")
    started = time.perf_counter()
    client.request("og/cancel", {})
    client.until(lambda: client.heard["turnEnded"] > 0)
    elapsed = (time.perf_counter() - started) * 1000
    client.server.kill()
    return elapsed


def run(og: Path, django: Path, rounds: int) -> None:
    with scratch() as bed:
        shutil.copytree(django, bed.project / "django")
        git = "git add . && git -c user.name=t -c user.email=t@example.com -c gc.auto=0 commit -qm django"
        subprocess.run(git, shell=True, cwd=bed.project, check=True)
        subprocess.run(
            [og, "map"], cwd=bed.project, env={"HOME": str(bed.home)}, check=True, capture_output=True
        )
        for pattern in PATTERNS:
            ours: list[float] = []
            theirs: list[float] = []
            for _ in range(max(1, rounds // CALLS)):
                times, our_matches = og_times(og, bed, pattern)
                runs = [ripgrep_time(bed, pattern) for _ in range(CALLS)]
                if our_matches != runs[0][1]:
                    raise SystemExit(f"{pattern}: og has {our_matches} matches, and ripgrep {runs[0][1]}")
                ours += times
                theirs += [elapsed for elapsed, _ in runs]
            og_ms, ripgrep_ms = statistics.median(ours), statistics.median(theirs)
            print(f"{pattern:42} og {og_ms:5.1f} ms, ripgrep {ripgrep_ms:5.1f} ms: {og_ms / ripgrep_ms:.2f}")
        print(f"from a cancel to the end of the turn: {cancel_time(og, bed):.1f} ms")
