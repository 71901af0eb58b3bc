"""Replays real commits as the model's edits, and compares og's `before` and `oldTests` with an oracle's.

CASES is a JSON list of projects, each with the fields of `oracle.Project`. The cases are not in this
repository. The programs that their checks use must be on PATH. The oracle runs those with no sandbox.
"""

import argparse
import io
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from model import Json, Model, Reply
from oracle import Oracle, Outcome, Project, Tree, changes_code_and_tests, mix

FOLDER = Path(__file__).resolve().parents[2] / "target/evidence"
SECONDS_PER_COMMIT = 300
RUNS = ("before", "oldTests")
COMMIT_ALL = (
    "git init -q && echo node_modules >> .git/info/exclude && git add . "
    "&& git -c user.name=t -c user.email=t@example.com commit -qm parent"
)


def git(clone: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(
        ["git", "-C", clone, *arguments], input=stdin, check=True, capture_output=True
    ).stdout


def clone_of(project: Project, mirrors: Path) -> Path:
    clone = mirrors / project.repo.replace("/", "+") / "repo"
    if not clone.exists():
        subprocess.run(
            ["git", "clone", "-q", "--bare", f"https://github.com/{project.repo}", clone], check=True
        )
    return clone


def tree_of(clone: Path, revision: str) -> Tree:
    """Its regular files."""
    rows = [row.split(maxsplit=3) for row in git(clone, "ls-tree", "-rz", revision).split(b"\0") if row]
    blobs = {path.decode(): blob for mode, _, blob, path in rows if mode.startswith(b"100")}
    stream = io.BytesIO(git(clone, "cat-file", "--batch", stdin=b"\n".join(blobs.values())))
    return {path: stream.read(int(stream.readline().split()[2]) + 1)[:-1] for path in blobs}


@dataclass
class Commit:
    id: str
    old: Tree
    new: Tree

    @classmethod
    def read(cls, clone: Path, revision: str) -> "Commit":
        return cls(revision, tree_of(clone, f"{revision}^"), tree_of(clone, revision))

    def written(self) -> Tree:
        return {path: text for path, text in self.new.items() if self.old.get(path) != text}

    def is_text(self) -> bool:
        return all(
            b"\0" not in text and text.decode(errors="ignore").encode() == text
            for text in self.written().values()
        )

    def calls(self, clone: Path) -> list[tuple[str, Json]]:
        def changed(kind: str) -> list[str]:
            diff = ["diff", "-z", "-M", "--name-status", f"--diff-filter={kind}", f"{self.id}^", self.id]
            return git(clone, *diff).decode().split("\0")[:-1]

        renamed = changed("R")
        moves = [{"path": path, "to": to} for path, to in zip(renamed[1::3], renamed[2::3], strict=True)]
        moves += [{"path": path} for path in changed("D")[1::2]]
        writes = [{"path": path, "content": text.decode()} for path, text in self.written().items()]
        return [("move", move) for move in moves] + [("write", write) for write in writes]


def toolchain_environment() -> dict[str, str]:
    """What lets the toolchains find their real, warm folders from another HOME."""
    found = {
        "PATH": os.environ["PATH"],
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "CARGO_HOME": os.environ.get("CARGO_HOME", str(Path.home() / ".cargo")),
    }
    if shutil.which("go"):
        found |= json.loads(subprocess.check_output(["go", "env", "-json", "GOCACHE", "GOMODCACHE"]))
    return found


def eligible(project: Project, clone: Path, oracle: Oracle, environment: dict[str, str]) -> Iterator[str]:
    """Latest first: commits with one parent that change code and tests, write only text, and pass the check."""
    for revision in git(clone, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").decode().split():
        commit = Commit.read(clone, revision)
        if (
            changes_code_and_tests(commit.old, commit.new)
            and commit.is_text()
            and oracle.judge(project, commit.new, environment).exit == 0
        ):
            yield revision


def follow(events: Iterable[str]) -> tuple[Json, list[str]]:
    """The check as it is once its evidence is in, and whatever kept the commit from being replayed."""
    check: Json = {}
    troubles, was_proving = [], False
    for event in map(json.loads, events):
        if event["type"] == "toolFinished" and event["status"] != "ok":
            troubles.append(f"{event['name']}: {event['output']}")
        if event["type"] == "checks" and event["checks"]:
            check = event["checks"][0]
            is_proving = bool(check.get("proving") or event.get("proving"))
            if all(check.get(run) is not None for run in RUNS) or (was_proving and not is_proving):
                break
            was_proving = is_proving
    if check.get("exit") != 0:
        troubles.append(f"the check did not pass on the whole commit: {check.get('summary', 'it never ran')}")
    return check, troubles


def ask_og(
    og: str, check: str, calls: list[tuple[str, Json]], folder: Path, environment: dict[str, str]
) -> tuple[dict[str, Outcome], list[str]]:
    model = Model(lambda serial, _: Reply(text=["Done."]) if serial else Reply(calls=calls))
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        tempfile.TemporaryFile("w+") as stderr,
    ):
        environment = {**environment, "HOME": home, "OG_BASE_URL": model.url, "OG_MODEL": "mock"}
        subprocess.run(COMMIT_ALL, shell=True, cwd=folder, env=environment, check=True)
        with subprocess.Popen(
            [og, "-p", "go", "--check", check, "--json"],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process:
            assert process.stdout
            deadline = threading.Timer(SECONDS_PER_COMMIT, process.kill)
            deadline.start()
            try:
                seen, troubles = follow(process.stdout)
            finally:
                # This spares the runs for each hunk.
                process.terminate()
                process.stdout.read()
                process.wait()
                deadline.cancel()
        if troubles:
            stderr.seek(0)
            troubles += stderr.read().splitlines()[-1:]
    return {run: Outcome(seen.get(run), seen.get(f"{run}Summary", "")) for run in RUNS}, troubles


def replay(
    og: str | None, project: Project, clone: Path, commit: Commit, oracle: Oracle, environment: dict[str, str]
) -> Counter[str]:
    texts = {"before": mix(commit.old, commit.new), "oldTests": mix(commit.new, commit.old)}
    expected = {run: oracle.judge(project, text, environment) for run, text in texts.items()}
    counts = Counter(["commits", *(f"oracle {run} {expected[run].verdict}" for run in RUNS)])
    verdicts = ", ".join(f"{run} {expected[run].verdict}" for run in RUNS)
    print(f"{project.repo} {commit.id[:10]}: {verdicts}", flush=True)
    if not og:
        return counts
    with tempfile.TemporaryDirectory() as folder:
        oracle.lay_out(project, commit.old, Path(folder))
        found, troubles = ask_og(og, project.check, commit.calls(clone), Path(folder), environment)
    for trouble in troubles:
        print(f"  not replayed: {trouble}")
    agreed = [run for run in RUNS if not troubles and found[run].verdict == expected[run].verdict]
    for run in RUNS:
        counts[f"og {run} {found[run].verdict}"] += 1
        if run not in agreed and not troubles:
            print(f"  disagreement on {run}")
            print(f"    oracle: {expected[run].verdict:7}  {expected[run].summary}")
            print(f"    og:     {found[run].verdict:7}  {found[run].summary}")
    counts.update(agreed)
    counts.update(both=len(agreed) == len(RUNS), troubled=bool(troubles))
    return counts


def print_totals(counts: Counter[str], has_og: bool) -> None:
    commits = counts["commits"]
    for run in RUNS:
        by_og = f", and by og in {counts[f'og {run} fails']} (not run in {counts[f'og {run} not run']})"
        print(f"{run} fails by the oracle in {counts[f'oracle {run} fails']} of {commits}{by_og * has_og}")
    if has_og and commits:
        for key in (*RUNS, "both"):
            print(f"agreement on {key}: {counts[key]} of {commits} commits ({counts[key] / commits:.0%})")
        print(f"not replayed, and counted as disagreements: {counts['troubled']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, metavar="CASES")
    parser.add_argument("og", nargs="?", type=os.path.abspath, help="without it, only the oracle runs")
    parser.add_argument(
        "--mirrors",
        type=Path,
        default=FOLDER / "mirrors",
        metavar="DIR",
        help="holds each git directory as OWNER+NAME/repo. A missing one is cloned from GitHub",
    )
    parser.add_argument(
        "--select", type=int, metavar="N", help="put each project's latest N commits in CASES"
    )
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT", help="part of a repo or a commit id"
    )
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    projects = [Project(**fields) for fields in json.loads(options.cases.read_text())]
    oracle, environment, started = Oracle(FOLDER), toolchain_environment(), time.monotonic()
    counts: Counter[str] = Counter()
    for project in projects:
        clone = clone_of(project, options.mirrors)
        if options.select:
            project.commits = list(
                itertools.islice(eligible(project, clone, oracle, environment), options.select)
            )
            options.cases.write_text(json.dumps([asdict(each) for each in projects], indent=2) + "\n")
        for revision in project.commits:
            if any(text in f"{project.repo} {revision}" for text in options.only):
                counts += replay(
                    options.og, project, clone, Commit.read(clone, revision), oracle, environment
                )
    print_totals(counts, bool(options.og))
    print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
