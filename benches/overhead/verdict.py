"""From a prompt to a tested change: three rounds of edit and test, in og, in Codex and with no agent."""

import itertools
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bed import Bed
from client import Client
from drafts import turn
from model import Model, Reply
from peers import command_for
from samples import GIT, JAVASCRIPT, PYTHON, RUST, Sample, built, shell, worktree

# For each project. No round starts that would end after this many seconds, but for the first.
BUDGET = 70
KINDS = {"overlay": "true", "copy": '"copy"'}


@dataclass(frozen=True)
class Fix:
    """Three tries at one line. Only the last passes the sample's `build`, which runs its tests."""

    sample: Sample
    file: str
    line: str
    wrong_lines: tuple[str, str]
    comment: str


FIXES = {
    "python": Fix(
        PYTHON,
        "src/itsdangerous/timed.py",
        "            if age > max_age:",
        ("            if age > max_age + 1:", "            if age > max_age + 2:"),
        "#",
    ),
    "rust": Fix(
        RUST,
        "src/lib.rs",
        "                    count += 1;",
        ("                    count += 2;", "                    count += 3;"),
        "//",
    ),
    "javascript": Fix(
        JAVASCRIPT,
        "index.js",
        "\t\t\tsetArg(key, false, arg);",
        ("\t\t\tsetArg(key, 0, arg);", "\t\t\tsetArg(key, null, arg);"),
        "//",
    ),
}


@dataclass
class Edit:
    old: str
    new: str
    passes: bool


class Script:
    """Each edit makes the file longer, so that no cache knows its text or mistakes it for another."""

    def __init__(self, fix: Fix) -> None:
        self.fix, self.serials = fix, itertools.count(60)
        # As it is in the project's own file.
        self.line = fix.line

    def edits(self, old: str) -> list[Edit]:
        edits = []
        for code in (*self.fix.wrong_lines, self.fix.line):
            new = f"{code} {self.fix.comment} ".ljust(next(self.serials), ".")
            edits.append(Edit(old, new, code == self.fix.line))
            old = new
        return edits


def bare_times(bed: Bed, script: Script) -> tuple[float, float]:
    """Of three runs, and of a fourth on new text, which stands for og's own check."""
    file, times = bed.project / script.fix.file, []
    edits = script.edits(script.line)
    edits.append(Edit(edits[-1].new, script.edits("")[-1].new, True))
    for edit in edits:
        file.write_text(file.read_text().replace(edit.old, edit.new))
        times.append(shell(bed, script.fix.sample.build, edit.passes))
    script.line = edits[-1].new
    return sum(times[:3]), sum(times)


def codex_time(codex: Path, bed: Bed, fix: Fix, edits: list[Edit]) -> float:
    """From its first request to its last reply, so that its start and its exit do not count."""

    def replies(serial: int, body: bytes) -> Reply:
        if serial:
            outputs.append(str(json.loads(body)["input"][-1]["output"]))
        if serial == 2 * len(edits):
            return Reply(text=["Done."])
        edit = edits[serial // 2]
        patch = f"*** Begin Patch\n*** Update File: {fix.file}\n@@\n-{edit.old}\n+{edit.new}\n*** End Patch"
        line = fix.sample.build if serial % 2 else f"apply_patch <<'END'\n{patch}\nEND"
        # A login shell would take the toolchains off PATH.
        return Reply(calls=[("exec_command", {"cmd": line, "login": False, "yield_time_ms": 30_000})])

    outputs: list[str] = []
    model = Model(replies)
    turn([*command_for("codex", codex, bed, model), "--sandbox", "workspace-write"], bed, model)
    passes = ["exited with code 0" in output for output in outputs[1::2]]
    if passes != [edit.passes for edit in edits]:
        raise SystemExit(f"Codex's tests did not go as scripted: {outputs}")
    return model.exchanges[-1].answered - model.exchanges[0].arrived


def og_times(og: Path, bed: Bed, script: Script, kind: str) -> Iterator[tuple[str, float, float]]:
    """Of the first prompt, with no draft yet, and of the next. Each comes with its part after the last reply."""
    fix, line = script.fix, script.line
    replies: list[Reply] = []
    outputs: list[str] = []

    def answer(_serial: int, body: bytes) -> Reply:
        outputs.append(str(json.loads(body)["messages"][-1]["content"]))
        return replies.pop(0) if replies else Reply(text=["Done."])

    bed.configure(
        f"evidence_timeout = 0\nsandbox.draft = {KINDS[kind]}\nchecks.tests = '{fix.sample.build}'\n"
    )
    model = Model(answer)
    client = Client(og, bed, model, is_plugin=True)
    try:
        for turns, prompt in enumerate(("first prompt", "kept draft")):
            edits = script.edits(line)
            line = edits[-1].new
            for edit in edits:
                change = {"path": fix.file, "oldText": edit.old, "newText": edit.new}
                replies.append(Reply(calls=[("edit", change)]))
                replies.append(Reply(calls=[("bash", {"command": fix.sample.build})]))
            outputs.clear()
            started = time.perf_counter()
            client.ask("Fix it")
            client.until(lambda: client.heard["turnEnded"] > turns)  # noqa: B023
            (review,) = client.request("og/proposal", {})["approvals"]
            ended = time.perf_counter()
            states = [(check["exit"], check["current"], check["running"]) for check in review["checks"]]
            passes = ["[Exit code" not in output for output in outputs[2::2]]
            if states != [(0, True, False)] or passes != [edit.passes for edit in edits]:
                raise SystemExit(f"og's tests did not go as scripted: {review['checks']} {outputs}")
            yield f"og, {kind}, {prompt}", ended - started, ended - model.exchanges[-1].answered
    finally:
        client.close()
    if (bed.home / ".cache/og/copies").exists() != (kind == "copy"):
        raise SystemExit(f"og did not use the {kind}")
    # Without these, the next og has no copy to take over and no review to resume.
    for folder in (".cache/og/copies", ".cache/og/scratch", ".local/state/og", ".config/og/sessions"):
        subprocess.run(["chmod", "-Rf", "u+rwX", bed.home / folder], check=False)
        shutil.rmtree(bed.home / folder, ignore_errors=True)


def once(og: Path, codex: Path, bed: Bed, script: Script) -> dict[str, tuple[float, float]]:
    """For each way, its seconds and those of the bare commands that it needs."""
    fix = script.fix
    three, four = bare_times(bed, script)
    rows = {"bare, three runs": (three, three), "bare, with a fourth": (four, four)}
    edits = script.edits(script.line)
    rows["Codex in place"], script.line = (codex_time(codex, bed, fix, edits), three), edits[-1].new
    shell(bed, f"{GIT} commit -qam more")
    with worktree(bed) as (fresh, seconds):
        seconds += shell(fresh, fix.sample.install) + codex_time(codex, fresh, fix, script.edits(script.line))
    rows["Codex in a fresh worktree"] = (seconds, three)
    for kind in KINDS:
        for name, seconds, wait in og_times(og, bed, script, kind):
            # No event tells a run of og's from its look at whether the model's stands, which is far shorter.
            has_own_run = wait > (four - three) / 2
            rows[name] = (seconds, four if has_own_run else three)
    return rows


def run(og: Path, codex: Path, samples: Path, rounds: int, languages: list[str]) -> None:
    for language in languages:
        fix, started = FIXES[language], time.monotonic()
        with built(fix.sample, samples) as bed:
            if (bed.project / fix.file).read_text().count(fix.line) != 1:
                raise SystemExit(f"{fix.file} does not have the line to fix exactly once")
            shell(bed, f"'{og}' map")
            script, runs, last = Script(fix), list[dict[str, tuple[float, float]]](), 0.0
            while not runs or (len(runs) < rounds and time.monotonic() - started + last < BUDGET):
                began = time.monotonic()
                runs.append(once(og, codex, bed, script))
                last = time.monotonic() - began
        print(f"{fix.sample.name} ({fix.sample.build}), medians of {len(runs)}")
        for name in runs[0]:
            seconds, bare = (statistics.median(run[name][column] for run in runs) for column in (0, 1))
            ratio = "" if name.startswith("bare") else f"  {seconds / bare:.2f} times the bare {bare:.2f} s"
            print(f"  {name:28} {seconds:6.2f} s{ratio}", flush=True)
