"""Issue reports with the patches that mended them, and what og's map says of each.

A case is a JSON line with `repo`, `prompt`, `patch`, and `folder`, which holds the project's source
from before the patch. Functions are known in Python, Rust, Go and TypeScript.
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import functions


@dataclass
class Case:
    repo: str
    folder: Path
    prompt: str
    files: set[str]
    # The path and the name of each function whose lines the patch changes, and its first line.
    functions: set[tuple[str, str, int]]

    def is_named_in(self, answer: str) -> bool:
        """Whether a map, as JSON, names a changed function."""
        named = {(file["path"], name) for file in json.loads(answer)["files"] for name in file["symbols"]}
        return any((path, name) in named for path, name, _ in self.functions)


def read(path: Path) -> list[Case]:
    rows = map(json.loads, path.read_text().splitlines())
    return [from_patch(row["repo"], Path(row["folder"]), row["prompt"], row["patch"]) for row in rows]


def from_patch(repo: str, folder: Path, prompt: str, patch: str) -> Case:
    case = Case(repo, folder, prompt, set(), set())
    for part in re.split(r"^--- a/", patch, flags=re.MULTILINE)[1:]:
        file = part.split("\n", 1)[0]
        source = (folder / file).read_text()
        changed = functions.holding(file, source, changed_lines(source, part))
        case.files.add(file)
        case.functions |= {(file, *found) for found in changed}
    return case


def changed_lines(source: str, diff: str) -> set[int]:
    """The source may be of another version than the diff, so each hunk goes where it fits best."""
    lines = source.splitlines()
    changed = set()
    for hunk in re.split(r"^@@.*\n", diff, flags=re.MULTILINE)[1:]:
        rows = [row for row in hunk.splitlines() if row[:1] in " +-"]
        old = [row[1:] for row in rows if not row.startswith("+")]
        fits = [
            sum(len(a.strip()) for a, b in zip(old, lines[start : start + len(old)], strict=False) if a == b)
            for start in range(len(lines))
        ]
        number = fits.index(max(fits))
        for row in rows:
            number += not row.startswith("+")
            if row[:1] in ("+", "-"):
                changed.add(number)
    return changed


def ask(og: str, case: Case, home: Path, *, trace: bool = False) -> subprocess.CompletedProcess[str]:
    """The map that a prompt gets. With `trace`, stderr has the signals of each file and definition."""
    command = [og, "map", "--json", "--tokens", "400", f"--query={case.prompt}"]
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "OG_DEBUG": "trace" if trace else ""}
    return subprocess.run(
        command, cwd=case.folder, env=environment, check=True, capture_output=True, text=True
    )


def share(hits: list[bool]) -> str:
    """With Wilson's 95% interval."""
    count, z = len(hits), 1.96
    rate = sum(hits) / count
    middle = (rate + z * z / (2 * count)) / (1 + z * z / count)
    half = z * (rate * (1 - rate) / count + z * z / (4 * count * count)) ** 0.5 / (1 + z * z / count)
    return f"{rate:.0%} ({middle - half:.0%} to {middle + half:.0%}) of {count}"
