"""Thirty small edits to real files, each judged by running a check. A model wrote the requests and the checks.

The files come from the running Python's standard library and from two pinned npm packages. The first
fifteen requests name their file, and the others leave og to find it.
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
        "join-numbers",
        "shlex.py",
        "shlex.py: have join() turn each argument into a string first, I keep passing ints",
        "assert m.join(['a b', 1]) == \"'a b' 1\"",
    ),
    Task(
        "capwords-none",
        "string.py",
        "capwords in string.py crashes on None. just return an empty string for that",
        "assert m.capwords(None) == '' and m.capwords('a b') == 'A B'",
    ),
    Task(
        "rename-variable",
        "heapq.py",
        "in heapq.py rename the variable returnitem in heapreplace to smallest",
        "t = open(m.__file__).read().split('def heapreplace')[1].split('def heappushpop')[0]; assert 'returnitem' not in t and 'return smallest' in t",
    ),
    Task(
        "leap-range",
        "calendar.py",
        "calendar.py leapdays should give 0 instead of a negative number when y2 is before y1",
        "assert m.leapdays(2020, 2000) == 0 and m.leapdays(2000, 2020) == 5",
    ),
    Task(
        "exists-none",
        "genericpath.py",
        "make exists() in genericpath.py return False for None rather than raising",
        "assert m.exists(None) is False and m.exists('.') and not m.exists('nope')",
    ),
    Task(
        "strip-name",
        "fnmatch.py",
        "fnmatchcase in fnmatch.py should ignore leading and trailing spaces in the name",
        "assert m.fnmatchcase(' a.x ', '*.x') and not m.fnmatchcase('A.X', '*.x')",
    ),
    Task(
        "hex-upper",
        "secrets.py",
        "I need token_hex (secrets.py) to return upper case",
        "t = m.token_hex(64); assert len(t) == 128 and t == t.upper()",
    ),
    Task(
        "round-result",
        "colorsys.py",
        "Round the three values that rgb_to_yiq returns in colorsys.py to 2 decimals",
        "assert tuple(m.rgb_to_yiq(0.123, 0.456, 0.789)) == (0.39, -0.31, 0.03)",
    ),
    Task(
        "default-width",
        "textwrap.py",
        "textwrap.py: the default width of the wrap() function should be 80",
        "assert len(m.wrap('ab ' * 26)) == 1 and len(m.wrap('ab ' * 28)) == 2",
    ),
    Task(
        "magic-none",
        "glob.py",
        "has_magic in glob.py should return False straight away for an empty string or None",
        "assert m.has_magic(None) is False and m.has_magic('*') and not m.has_magic('a')",
    ),
    Task(
        "use-sum",
        "operator.py",
        "operator.py countOf - rewrite it with sum()",
        "t = open(m.__file__).read().split('def countOf')[1].split('def delitem')[0]; d = {}; exec('def countOf' + t, d); assert 'sum(' in t and 'count +=' not in t and d['countOf']([1, 2, 1], 1) == 2",
    ),
    Task(
        "major-null",
        "semver",
        "functions/major.js should return null for a null version",
        "const f = require('./functions/major'); assert.strictEqual(f(null), null); assert.equal(f('2.1.0'), 2)",
    ),
    Task(
        "sort-copy",
        "semver",
        "functions/sort.js mutates its argument. make it sort a copy",
        "const l = ['2.0.0', '1.0.0']; assert.deepEqual(require('./functions/sort')(l), ['1.0.0', '2.0.0']); assert.equal(l[0], '2.0.0')",
    ),
    Task(
        "clean-tilde",
        "semver",
        "in functions/clean.js also strip a leading ~",
        "const f = require('./functions/clean'); assert.equal(f('~1.2.3'), '1.2.3'); assert.equal(f('=v1.2.3'), '1.2.3')",
    ),
    Task(
        "plural",
        "ms",
        "plural() in index.js: put no space between the number and the unit",
        "assert.equal(require('./')(120000, {long: true}), '2minutes')",
    ),
    Task(
        "leap-bug",
        "calendar.py",
        "isleap says 1900 is a leap year, which is wrong",
        "assert not m.isleap(1900) and m.isleap(2000) and m.isleap(2024) and not m.isleap(2023)",
        ("calendar.py", "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)", "year % 4 == 0"),
    ),
    Task(
        "randbelow",
        "secrets.py",
        "randbelow should return 0 when the bound is 0 instead of raising",
        "assert m.randbelow(0) == 0 and m.randbelow(1) == 0\ntry: m.randbelow(-1); assert False\nexcept ValueError: pass",
    ),
    Task(
        "token-default",
        "secrets.py",
        "token_bytes should raise ValueError when asked for more than 1024 bytes",
        "assert len(m.token_bytes()) == 32 and len(m.token_bytes(1024)) == 1024\ntry: m.token_bytes(1025); assert False\nexcept ValueError: pass",
    ),
    Task(
        "mtime-int",
        "genericpath.py",
        "getmtime should give whole seconds, as an int",
        "assert type(m.getmtime(m.__file__)) is int",
    ),
    Task(
        "hidden",
        "glob.py",
        "_ishidden blows up on an empty name, fix that",
        "assert not m._ishidden('') and m._ishidden('.a') and not m._ishidden('a')",
    ),
    Task(
        "safe-chars",
        "shlex.py",
        "when quoting an empty string for the shell, use two double quotes instead of two single ones",
        "assert m.quote('') == '\"\"' and m.quote('a b') == \"'a b'\" and m.quote('a') == 'a'",
    ),
    Task(
        "escape-html",
        "html/__init__.py",
        "escaping html should also turn a backtick into &#x60;",
        "assert m.escape('`<&') == '&#x60;&lt;&amp;'",
    ),
    Task(
        "weekday-iso",
        "calendar.py",
        "change weekday() so that Monday is 1 and Sunday is 7",
        "assert m.weekday(2024, 1, 1) == 1 and m.weekday(2024, 1, 7) == 7",
    ),
    Task(
        "index-missing",
        "operator.py",
        "indexOf: return -1 when the item isn't there",
        "t = open(m.__file__).read().split('def indexOf')[1].split('def setitem')[0]; d = {}; exec('def indexOf' + t, d); assert d['indexOf']([1, 2], 3) == -1 and d['indexOf']([1, 2], 2) == 1",
    ),
    Task(
        "same-stat",
        "genericpath.py",
        "samestat only compares inodes, it has to compare the device too",
        "from types import SimpleNamespace as S; a = S(st_ino=1, st_dev=1); assert m.samestat(a, a) and not m.samestat(a, S(st_ino=1, st_dev=2))",
        (
            "genericpath.py",
            "(s1.st_ino == s2.st_ino and\n            s1.st_dev == s2.st_dev)",
            "s1.st_ino == s2.st_ino",
        ),
    ),
    Task(
        "shorten",
        "textwrap.py",
        "give shorten a default width of 40",
        "assert len(m.shorten('word ' * 30)) <= 40 and m.shorten('a  b', 10) == 'a b'",
    ),
    Task(
        "gte-bug",
        "semver",
        "gte returns false for equal versions",
        "const f = require('./functions/gte'); assert(f('1.0.0', '1.0.0') && f('2.0.0', '1.0.0') && !f('1.0.0', '2.0.0'))",
        ("functions/gte.js", ">= 0", "> 0"),
    ),
    Task(
        "prerelease",
        "semver",
        "prerelease() should return an empty array instead of null",
        "const f = require('./functions/prerelease'); assert.deepStrictEqual(f('1.0.0'), []); assert.deepEqual(f('1.0.0-a.1'), ['a', 1])",
    ),
    Task(
        "valid-undefined",
        "semver",
        "make valid return false rather than null for a bad version",
        "const f = require('./functions/valid'); assert.strictEqual(f('x'), false); assert.equal(f('1.2.3'), '1.2.3')",
    ),
    Task(
        "short-minutes",
        "ms",
        "the short format should say min for minutes, not m",
        "const ms = require('./'); assert.equal(ms(120000), '2min'); assert.equal(ms(5), '5ms'); assert.equal(ms(2000), '2s')",
    ),
]
