"""What og itself costs. `scripts/bench` installs the peers and runs this. Linux only."""

import argparse
from collections.abc import Callable
from pathlib import Path

import checks
import conversations
import copies
import drafts
import editor
import evidence
import growth
import peers
import scale
import search
import verdict
import warm_map
from samples import DJANGO


def main() -> None:
    parts: dict[str, Callable[[], None]] = {
        "verdict": lambda: verdict.run(og, options.codex, options.samples, rounds, options.languages),
        "peers": lambda: peers.run({"og": og, "codex": options.codex, "pi": options.pi}, rounds),
        "drafts": lambda: drafts.run(og, options.codex, rounds),
        "copies": lambda: copies.run(og, options.samples, rounds, options.files),
        "checks": lambda: checks.run(og),
        "evidence": lambda: evidence.run(og),
        "search": lambda: search.run(og, django, rounds),
        "editor": lambda: editor.run(og),
        "conversations": lambda: conversations.run(og),
        "map": lambda: warm_map.run(og, django),
        "scale": lambda: scale.run(og),
        "growth": lambda: growth.run(og),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("og", "codex", "pi", "samples"):
        parser.add_argument(f"--{name}", type=lambda path: Path(path).absolute(), required=True)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--only", choices=parts)
    languages = list(verdict.FIXES)
    parser.add_argument("--languages", nargs="+", choices=languages, default=languages, help="for verdict")
    parser.add_argument("--files", nargs="*", type=int, default=[7_000, 70_000], help="for copies")
    options = parser.parse_args()
    og, rounds, django = options.og, options.rounds, options.samples / DJANGO.name / "project"
    for name in [options.only] if options.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
