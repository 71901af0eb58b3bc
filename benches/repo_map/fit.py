"""Fits the map's weights for reports by softmax regression, and scores og's own map.

Each project is scored with weights that were fitted on all the other projects. See cases.py for CASES.
It needs NumPy.
"""

import argparse
import json
import os
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cases
import numpy as np
from numpy.typing import NDArray

# About as many definitions as 400 tokens have room for.
LISTED_DEFINITIONS = 25
STEPS = 150
# Pulls each weight towards zero.
PENALTY = 0.004

Signals = dict[str, float]


@dataclass
class Choice:
    """The candidates of one case, each with whether it is a right one."""

    repo: str
    candidates: list[tuple[Signals, bool]]


@dataclass
class Matrix:
    """A choice, with a row for each candidate and a column for each signal."""

    repo: str
    signals: NDArray[np.float64]
    is_right: NDArray[np.bool_]


def fit(choices: list[Matrix]) -> NDArray[np.float64]:
    """Each project counts by the root of its number of cases, so that the largest cannot decide alone."""
    choices = [choice for choice in choices if choice.is_right.any()]
    sizes = Counter(choice.repo for choice in choices)
    total = sum(size**0.5 for size in sizes.values())
    weights = np.zeros(choices[0].signals.shape[1])
    speed = np.zeros_like(weights)
    for _ in range(STEPS):
        slope = -PENALTY * weights
        for choice in choices:
            odds = np.exp(choice.signals @ weights)
            pull = choice.is_right * odds / (odds @ choice.is_right) - odds / odds.sum()
            slope += pull @ choice.signals / sizes[choice.repo] ** 0.5 / total
        speed = 0.9 * speed + slope
        weights += 0.3 * speed
    return weights


def report(title: str, choices: list[Choice], listed: int) -> None:
    names = sorted({name for choice in choices for signals, _ in choice.candidates for name in signals})
    matrices = []
    for choice in choices:
        rows = [[signals.get(name, 0) for name in names] for signals, _ in choice.candidates]
        is_right = np.array([is_right for _, is_right in choice.candidates], dtype=bool)
        matrices.append(Matrix(choice.repo, np.array(rows).reshape(-1, len(names)), is_right))
    hits = []
    for repo in sorted({choice.repo for choice in choices}):
        weights = fit([matrix for matrix in matrices if matrix.repo != repo])
        for matrix in [matrix for matrix in matrices if matrix.repo == repo]:
            hits.append(bool(matrix.is_right[np.argsort(-matrix.signals @ weights)[:listed]].any()))
    print(f"{title} in the top {listed}, held out: {cases.share(hits)}")
    print(
        "  weights:",
        ", ".join(f"{name} {weight:.2f}" for name, weight in zip(names, fit(matrices), strict=True)),
    )


def traced(log: str, kind: str) -> list[tuple[list[str], Signals]]:
    """Each row's path, then its other words, and its signals that are not zero."""
    rows = []
    for path, rest in re.findall(rf'msg="map: {kind} \\"(.*?)\\" (.*)"', log):
        words = [word.split("=") for word in rest.split()]
        signals = {word[0]: float(word[1]) for word in words if len(word) == 2 and float(word[1])}
        rows.append(([path, *(word[0] for word in words if len(word) == 1)], signals))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--og", type=os.path.abspath, default="target/release/og")
    options = parser.parse_args()
    files, definitions, file_hits, function_hits = [], [], [], []
    with tempfile.TemporaryDirectory() as home:
        for case in cases.read(options.cases):
            answer = cases.ask(options.og, case, Path(home), trace=True)
            listed = json.loads(answer.stdout)["files"]
            file_hits.append(any(file["path"] in case.files for file in listed[:5]))
            rows = traced(answer.stderr, "file")
            files.append(Choice(case.repo, [(signals, path in case.files) for (path,), signals in rows]))
            if case.functions:
                function_hits.append(case.is_named_in(answer.stdout))
                rows = traced(answer.stderr, "definition")
                candidates = [
                    (signals, (path, name, int(line)) in case.functions)
                    for (path, line, name), signals in rows
                ]
                definitions.append(Choice(case.repo, candidates))
    print(f"og has a changed file in its top five: {cases.share(file_hits)}")
    print(f"og names a changed function in 400 tokens: {cases.share(function_hits)}")
    report("A changed file", files, 5)
    for count in (5, LISTED_DEFINITIONS):
        report("A changed function", definitions, count)


if __name__ == "__main__":
    main()
