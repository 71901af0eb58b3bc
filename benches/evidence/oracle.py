"""What a check says of a commit's mixed texts, found without og: the text is written out and the check is run."""

import hashlib
import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

Tree = dict[str, bytes]

SECONDS_PER_CHECK = 120
SOURCE = re.compile(r"\.(rs|go|py|[cm]?js)$")
TEST = re.compile(
    r"(^|/)(tests?|testdata)/|_test\.(go|py)$|\.(test|spec)\.[cm]?js$"
    r"|(^|/)(test_\w+\.py|conftest\.py|\.?pytest\.ini|tox\.ini)$"
)
RUST_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s+mod \w+ \{.*?^\}\n?", re.MULTILINE | re.DOTALL)
TELLING = re.compile(
    r"^(FAILED |ERROR |--- FAIL|not ok |error\b|test .* FAILED|\S+\.go:\d+:\d+: |\w*Error: )"
)


@dataclass
class Project:
    # OWNER/NAME on GitHub.
    repo: str
    check: str
    # What the check needs in node_modules, as NAME@VERSION.
    npm: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    # None if the check was not run.
    exit: int | None
    summary: str

    @property
    def verdict(self) -> str:
        return "not run" if self.exit is None else "fails" if self.exit else "passes"


def split(tree: Tree) -> tuple[Tree, Tree]:
    """Its code and its tests. A Rust file may have a part in each."""
    code: Tree = {}
    tests: Tree = {}
    for path, text in tree.items():
        if TEST.search(path):
            tests[path] = text
        elif path.endswith(".rs") and (modules := RUST_TESTS.findall(text)):
            code[path], tests[path] = RUST_TESTS.sub(b"", text), b"".join(modules)
        else:
            code[path] = text
    return code, tests


def mix(code_from: Tree, tests_from: Tree) -> Tree:
    mixed, _ = split(code_from)
    for path, text in split(tests_from)[1].items():
        if TEST.search(path):
            mixed[path] = text
        elif path in mixed:
            mixed[path] += text
    return mixed


def changes_code_and_tests(parent: Tree, commit: Tree) -> bool:
    return all(
        any(
            SOURCE.search(path) and old.get(path, b"").strip() != new.get(path, b"").strip()
            for path in old | new
        )
        for old, new in zip(split(parent), split(commit), strict=True)
    )


def telling_line(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return next(filter(TELLING.search, lines), lines[-1] if lines else "")[:200]


class Oracle:
    """Keeps packages and results in `folder`. A result is found again by its command and its whole text."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / "oracle.json"
        self.known = json.loads(self.file.read_text()) if self.file.exists() else {}

    def lay_out(self, project: Project, tree: Tree, folder: Path) -> None:
        for path, text in tree.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text)
        if project.npm:
            packages = self.folder / "packages" / "+".join(project.npm)
            if not (packages / "node_modules").exists():
                install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(packages)]
                subprocess.run([*install, *project.npm], check=True)
            shutil.copytree(packages / "node_modules", folder / "node_modules", symlinks=True)

    def judge(self, project: Project, tree: Tree, environment: dict[str, str]) -> Outcome:
        key = hashlib.sha256(repr((project.check, project.npm, sorted(tree.items()))).encode()).hexdigest()
        if key not in self.known:
            self.known[key] = asdict(self.run(project, tree, environment))
            self.file.write_text(json.dumps(self.known, indent=1))
        return Outcome(**self.known[key])

    def run(self, project: Project, tree: Tree, environment: dict[str, str]) -> Outcome:
        # Go's telemetry may still be writing in HOME after the check has ended.
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
            tempfile.TemporaryDirectory() as folder,
        ):
            self.lay_out(project, tree, Path(folder))
            done = subprocess.run(
                ["timeout", str(SECONDS_PER_CHECK), "bash", "-c", project.check],
                cwd=folder,
                env={**environment, "HOME": home},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
            )
        return Outcome(done.returncode, telling_line(done.stdout.decode(errors="replace")))
