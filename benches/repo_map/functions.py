"""Where functions are in a source file, found without og's parsers, so that their gaps count as misses.

Rust, Go and TypeScript must be laid out as their usual formatters do it.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

RUST = r'\s*(?:pub(?:\(.*?\))? |const |async |unsafe |extern ".*?" )*fn (\w+)'
GO = r"func (?:\(.*?\) )?(\w+)"
# A function, an arrow function that is given a name, or a method.
TYPESCRIPT = (
    r"\s*(?:(?:export|default|const|let|public|protected|private|static|readonly|override|async|get|set) )*"
    r"(?:function\*? (\w+)"
    r"|(#?\w+)(?:: .*?)? = (?:async )?(?:function\b|(?:<.*>)?\((?:.*\)(?::.*)? =>|$)|\w+ =>|<$)"
    r"|(?!(?:if|for|while|switch|catch|return)\b)(#?\w+)(?:<|(?:<.*>)?\((?:.*\)(?::.*)? \{)?)$)"
)
HEADINGS = {".rs": RUST, ".go": GO, ".ts": TYPESCRIPT, ".tsx": TYPESCRIPT}
RUST_TESTS = re.compile(r"^#\[cfg\(.*\btest\b.*\]\nmod \w+ \{", re.MULTILINE)

# The name, the first line and the last, from 1.
Span = tuple[str, int, int]


def holding(path: str, source: str, lines: set[int]) -> set[tuple[str, int]]:
    """The name and the first line of each function that holds one of these lines."""
    suffix = Path(path).suffix
    if suffix == ".py":
        spans = parsed(source)
    elif suffix in HEADINGS:
        spans = indented(RUST_TESTS.split(source)[0].splitlines(), HEADINGS[suffix])
    else:
        return set()
    return {(name, first) for name, first, last in spans if any(first <= line <= last for line in lines)}


def parsed(source: str) -> Iterator[Span]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, node.lineno, node.end_lineno or node.lineno


def indented(lines: list[str], heading: str) -> Iterator[Span]:
    for first, line in enumerate(lines):
        if not (found := re.match(heading, line)):
            continue
        margin = line.removesuffix(line.lstrip())
        # Go's labels and Rust's `where` stand at the function's own margin.
        inside = re.compile(rf"$|{margin}(\s|[>)\]{{}}]|where\b|\w+:$)")
        last = first
        while last + 1 < len(lines) and inside.match(lines[last + 1]):
            last += 1
        text = "\n".join(lines[first : last + 1]).rstrip()
        # A call over several lines, or a value in brackets, starts like a function but has no body.
        if text.rstrip(",;").endswith("}") or re.search(rf"^({margin}[>)]|\A).* =>", text, re.MULTILINE):
            yield next(filter(None, found.groups())), first + 1, first + 1 + text.count("\n")
