"""Twelve small edits to real files, each judged by running a check.

The files come from the running Python's standard library and from two pinned npm packages.
"""

from dataclasses import dataclass

NPM_PACKAGES = {"ms": "2.1.3", "semver": "7.6.3"}


@dataclass(frozen=True)
class Task:
    name: str
    # A path in the standard library, or the name of an npm package.
    source: str
    prompt: str
    # Python for a library file, with the edited module as `m`. JavaScript for a package.
    check: str
    # A fault to put in first: the file, its text, and the faulty text.
    fault: tuple[str, str, str] | None = None


TASKS = [
    Task(
        "add-function",
        "colorsys.py",
        "In colorsys.py, add a function rgb_to_gray(r, g, b) that returns the average of the three.",
        "assert m.rgb_to_gray(3, 6, 9) == 6 and m.rgb_to_hsv(1, 0, 0) == (0, 1, 1)",
    ),
    Task(
        "change-message",
        "netrc.py",
        "In netrc.py, the parse error says 'bad toplevel token'. Make it say 'unknown keyword'.",
        "open('n', 'w').write('what x')\n"
        "try: m.netrc('n'); assert False\n"
        "except m.NetrcParseError as e: assert 'unknown keyword' in str(e) and 'what' in str(e)",
    ),
    Task(
        "extend-list",
        "keyword.py",
        "Add 'unless' to softkwlist in keyword.py.",
        "assert m.issoftkeyword('unless') and m.issoftkeyword('case') and not m.iskeyword('unless')",
    ),
    Task(
        "sort-result",
        "fnmatch.py",
        "Make the filter function in fnmatch.py return its result sorted.",
        "assert m.filter(['b.x', 'c.y', 'a.x'], '*.x') == ['a.x', 'b.x'] and m.fnmatch('a', '?')",
    ),
    Task(
        "change-default",
        "reprlib.py",
        "In reprlib.py, change the default of maxlist from 6 to 10.",
        "r = m.Repr(); assert (r.maxlist, r.maxtuple, r.maxlevel) == (10, 6, 6)",
    ),
    Task(
        "handle-error",
        "genericpath.py",
        "In genericpath.py, make getsize return 0 when the file does not exist.",
        "assert m.getsize('missing') == 0 and m.getsize(m.__file__) > 0 and m.isdir('.')",
    ),
    Task(
        "add-case",
        "html/__init__.py",
        "In html/__init__.py, make escape also replace a backtick with &#x60;",
        "assert m.escape('`<&\"') == '&#x60;&lt;&amp;&quot;' and m.unescape('&lt;') == '<'",
    ),
    Task(
        "remove-function",
        "bisect.py",
        "Remove the insort_left function from bisect.py.",
        "s = open(m.__file__).read(); assert 'def insort_left' not in s and s.count('def ') == 3",
    ),
    Task(
        "change-constant",
        "ms",
        "In index.js, make a year 365 days long instead of 365.25.",
        "const ms = require('./'); assert(ms('1y') === 365 * 864e5 && ms('1w') === 7 * 864e5)",
    ),
    Task(
        "change-return",
        "semver",
        "In functions/valid.js, return false instead of null for an invalid version.",
        "const s = require('./'); assert(s.valid('x') === false && s.valid('1.2.3') === '1.2.3')",
    ),
    Task(
        "edit-json",
        "semver",
        "In package.json, require node 18 or later in engines.",
        "const p = require('./package.json'), ok = v => require('./').satisfies(v, p.engines.node);"
        "assert(ok('18.0.0') && ok('22.1.0') && !ok('16.0.0') && p.version === '7.6.3' && p.bin)",
    ),
    Task(
        "fix-bug",
        "semver",
        "functions/gte.js returns false for two equal versions, but it should return true. Fix it.",
        "const g = require('./').gte; assert(g('1.0.0', '1.0.0') && g('2.0.0', '1.0.0'));"
        "assert(!g('1.0.0', '2.0.0'))",
        ("functions/gte.js", ">= 0", "> 0"),
    ),
]
