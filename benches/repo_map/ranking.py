"""How often the focus map holds the files that a real change touched, beside plain BM25.

A case is a JSON line with `repo`, `checkout`, `prompt` and `files`. With a `patch`, it is also scored
for whether a prompt's map names a changed function. CLONES holds a clone of each repository, under its
name; the benchmark checks commits out in them.
"""

import argparse
import contextlib
import functools
import json
import math
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import cases

TOKENS = 1500
# About as many paths as a map with symbols has room for.
BM25_LISTED = 15
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
SOURCE = re.compile(r"\.(rs|go|py|js|jsx|ts|tsx|c|h|cc|cpp|hpp|java)$")
TEST = re.compile(r"(^|/)(tests?|__tests__|playground|examples?)/|[._]test\.|\.spec\.|Test\.java$")


def git(clone: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=clone, check=True, capture_output=True).stdout.decode(
        errors="replace"
    )


def words(text: str) -> list[str]:
    return [word.lower() for word in WORD.findall(text)]


@functools.lru_cache(maxsize=5000)
def counted(clone: Path, path: str, _blob: str) -> Counter[str]:
    file = clone / path
    return Counter(words(f"{path} {file.read_text(errors='replace') if file.is_file() else ''}"))


def bm25(clone: Path, prompt: str) -> list[str]:
    """Over the path and the words of each source file that is not a test."""
    rows = [row.split(None, 3) for row in git(clone, "ls-files", "-sz").split("\0") if SOURCE.search(row)]
    files = {path: counted(clone, path, blob) for _, blob, _, path in rows if not TEST.search(path)}
    lengths = {path: counts.total() for path, counts in files.items()}
    average = sum(lengths.values()) / len(files)
    scores: dict[str, float] = defaultdict(float)
    for word in words(prompt):
        holders = [(path, counts[word]) for path, counts in files.items() if word in counts]
        rarity = math.log(1 + (len(files) - len(holders) + 0.5) / (len(holders) + 0.5))
        for path, count in holders:
            scores[path] += rarity * count / (count + 1.2 * (0.25 + 0.75 * lengths[path] / average))
    return sorted(scores, key=lambda path: -scores[path])[:BM25_LISTED]


def og(program: str, clone: Path, prompt: str, home: str) -> list[str]:
    command = [program, "map", "--json", "--tokens", str(TOKENS), f"--query={prompt}"]
    # og looks for git on PATH, and ranks without history if it finds none.
    environment = {"HOME": home, "PATH": os.environ["PATH"]}
    output = subprocess.run(command, cwd=clone, env=environment, check=True, capture_output=True).stdout
    return [file["path"] for file in json.loads(output)["files"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--og", type=os.path.abspath, default="target/release/og")
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    function_hits: dict[str, list[bool]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        for case in map(json.loads, options.cases.read_text().splitlines()):
            clone, wanted = options.clones / case["repo"].split("/")[1], set(case["files"])
            # A clone that lacks a large file complains, yet checks out the rest.
            with contextlib.suppress(subprocess.CalledProcessError):
                git(clone, "checkout", "--quiet", "--force", case["checkout"])
            assert git(clone, "rev-parse", "HEAD").startswith(case["checkout"])
            rankings = {
                "og": og(options.og, clone, case["prompt"], home),
                "bm25": bm25(clone, case["prompt"]),
            }
            change = cases.from_patch(case["repo"], clone, case["prompt"], case.get("patch", ""))
            if change.functions:
                answer = cases.ask(options.og, change, Path(home))
                for repo in (case["repo"], "~ all"):
                    function_hits[repo].append(change.is_named_in(answer.stdout))
            for total in (totals[case["repo"]], totals["~ all"]):
                total["cases"] += 1
                for name, listed in rankings.items():
                    total[f"{name} top 5"] += bool(wanted & set(listed[:5]))
                    total[f"{name} all"] += wanted <= set(listed)
    columns = ["og top 5", "bm25 top 5", "og all", "bm25 all"]
    print(f"{'':30} cases", *(f"{column:>11}" for column in columns))
    for repo, total in sorted(totals.items()):
        print(
            f"{repo:30} {total['cases']:5}",
            *(f"{total[column] / total['cases']:11.0%}" for column in columns),
        )
    for repo, hits in sorted(function_hits.items()):
        print(f"{repo:30} og names a changed function in 400 tokens: {cases.share(hits)}")


if __name__ == "__main__":
    main()
