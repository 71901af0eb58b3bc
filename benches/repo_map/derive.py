"""Prints cases from a clone's history: the subjects of commits that changed one to three source files."""

import argparse
import json
from pathlib import Path

from ranking import SOURCE, TEST, git

MIN_WORDS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", help="OWNER/NAME")
    parser.add_argument("clones", type=Path)
    parser.add_argument("--count", type=int, default=50)
    options = parser.parse_args()
    clone = options.clones / options.repo.split("/")[1]
    log = git(
        clone,
        "log",
        "origin/HEAD",
        "-n3000",
        "--no-merges",
        "--no-renames",
        "--name-status",
        "--format=%x00%H %P %s",
    )
    left = options.count
    for commit in log.split("\0")[1:]:
        heading, *rows = filter(None, commit.splitlines())
        child, _, heading = heading.partition(" ")
        parent, _, subject = heading.partition(" ")
        changed = [
            row.split("\t") for row in rows if SOURCE.search(row) and not TEST.search(row.split("\t")[1])
        ]
        if (
            left
            and 1 <= len(changed) <= 3
            and all(how == "M" for how, _ in changed)
            and len(subject.split()) >= MIN_WORDS
        ):
            files = [path for _, path in changed]
            patch = git(clone, "diff-tree", "--patch", parent, child, "--", *files)
            case = {"repo": options.repo, "checkout": parent, "prompt": subject}
            print(json.dumps({**case, "files": files, "patch": patch}))
            left -= 1


if __name__ == "__main__":
    main()
