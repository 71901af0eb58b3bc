"""Fits the map's weights for reports by softmax regression, and scores og's own map.

Each project is scored with weights that were fitted on all the other projects. See cases.py for CASES.
"""

import argparse
import json
import math
import os
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cases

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


def score(weights: Signals, signals: Signals) -> float:
    return sum(weights.get(name, 0) * value for name, value in signals.items())


def fit(choices: list[Choice]) -> Signals:
    """Each project counts by the root of its number of cases, so that the largest cannot decide alone."""
    choices = [choice for choice in choices if any(is_right for _, is_right in choice.candidates)]
    sizes = Counter(choice.repo for choice in choices)
    total = sum(size**0.5 for size in sizes.values())
    weights: Signals = {}
    speeds: Signals = {}
    for _ in range(STEPS):
        slopes = {name: -PENALTY * weight for name, weight in weights.items()}
        for choice in choices:
            odds = [math.exp(score(weights, signals)) for signals, _ in choice.candidates]
            of_all = sum(odds)
            of_right = sum(
                odd for odd, (_, is_right) in zip(odds, choice.candidates, strict=True) if is_right
            )
            for odd, (signals, is_right) in zip(odds, choice.candidates, strict=True):
                pull = (is_right * odd / of_right - odd / of_all) / sizes[choice.repo] ** 0.5 / total
                for name, value in signals.items():
                    slopes[name] = slopes.get(name, 0) + pull * value
        for name, slope in slopes.items():
            speeds[name] = 0.9 * speeds.get(name, 0) + slope
            weights[name] = weights.get(name, 0) + 0.3 * speeds[name]
    return weights


def is_hit(weights: Signals, choice: Choice, listed: int) -> bool:
    ranked = sorted(choice.candidates, key=lambda candidate: -score(weights, candidate[0]))
    return any(is_right for _, is_right in ranked[:listed])


def report(title: str, choices: list[Choice], listed: int) -> None:
    hits = []
    for repo in sorted({choice.repo for choice in choices}):
        weights = fit([choice for choice in choices if choice.repo != repo])
        hits += [is_hit(weights, choice, listed) for choice in choices if choice.repo == repo]
    print(f"{title} in the top {listed}, held out: {cases.share(hits)}")
    print("  weights:", ", ".join(f"{name} {weight:.2f}" for name, weight in fit(choices).items()))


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
                named = {(file["path"], name) for file in listed for name in file["symbols"]}
                function_hits.append(any((path, name) in named for path, name, _ in case.functions))
                rows = traced(answer.stderr, "definition")
                candidates = [
                    (signals, (path, name, int(line)) in case.functions)
                    for (path, line, name), signals in rows
                ]
                definitions.append(Choice(case.repo, candidates))
    print(f"og has a changed file in its top five: {cases.share(file_hits)}")
    print(f"og names a changed function in 400 tokens: {cases.share(function_hits)}")
    report("A changed file", files, 5)
    report("A changed function", definitions, LISTED_DEFINITIONS)


if __name__ == "__main__":
    main()
