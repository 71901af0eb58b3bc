"""Issue reports with the patches that mended them, and what og's map says of each.

A case is a JSON line with `repo`, `prompt`, `patch`, and `folder`, which holds the project's source
from before the patch. Only Python's functions are known.
"""

import ast
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Case:
    repo: str
    folder: Path
    prompt: str
    files: set[str]
    # The path and the name of each function whose lines the patch changes, and its first line.
    functions: set[tuple[str, str, int]]


def read(path: Path) -> list[Case]:
    cases = []
    for row in map(json.loads, path.read_text().splitlines()):
        case = Case(row["repo"], Path(row["folder"]), row["prompt"], set(), set())
        for part in re.split(r"^--- a/", row["patch"], flags=re.MULTILINE)[1:]:
            file = part.split("\n", 1)[0]
            source = (case.folder / file).read_text()
            case.files.add(file)
            case.functions |= {(file, *found) for found in functions_at(source, changed_lines(source, part))}
        cases.append(case)
    return cases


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


def functions_at(source: str, lines: set[int]) -> set[tuple[str, int]]:
    nodes = ast.walk(ast.parse(source))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return {
        (node.name, node.lineno)
        for node in functions
        if any(node.lineno <= line <= (node.end_lineno or 0) for line in lines)
    }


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
