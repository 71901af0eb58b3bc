"""What og itself costs. `scripts/bench` installs the peers and runs this. Linux only."""

import argparse
from pathlib import Path

import checks
import conversations
import drafts
import editor
import growth
import peers
import scale
import search
import warm_map


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("og", "codex", "pi", "django"):
        parser.add_argument(f"--{name}", type=lambda path: Path(path).absolute(), required=True)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument(
        "--only",
        choices=["peers", "drafts", "checks", "search", "editor", "conversations", "map", "scale", "growth"],
    )
    options = parser.parse_args()
    if options.only in (None, "peers"):
        peers.run({"og": options.og, "codex": options.codex, "pi": options.pi}, options.rounds)
    if options.only in (None, "drafts"):
        drafts.run(options.og, options.codex, options.rounds)
    if options.only in (None, "checks"):
        checks.run(options.og)
    if options.only in (None, "search"):
        search.run(options.og, options.django, options.rounds)
    if options.only in (None, "editor"):
        editor.run(options.og)
    if options.only in (None, "conversations"):
        conversations.run(options.og)
    if options.only in (None, "map"):
        warm_map.run(options.og, options.django)
    if options.only in (None, "scale"):
        scale.run(options.og)
    if options.only in (None, "growth"):
        growth.run(options.og)


if __name__ == "__main__":
    main()
