"""Thirty small edits to real files. The requests, the tests and the reference edits are model-written.

The files come from the running Python's standard library and from two pinned npm packages. The first
fifteen requests name their file, and the others leave og to find it.
"""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

NPM_PACKAGES = {"ms": "2.1.3", "semver": "7.6.3"}


class Kind(Enum):
    ONE = "one place"
    SEVERAL = "several places"
    NEW = "new function"


class Edit(NamedTuple):
    """Replaces `old` wherever it is in the file."""

    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Task:
    # A file of the standard library, or the name of an npm package.
    source: str
    prompt: str
    # The test that og gets: Python that has imported the module, or JavaScript that has `assert`.
    shown: str
    # The test that judges, with other inputs and the old behaviour. In Python it also has `raises`.
    hidden: str
    # A solution. It is empty for an injected fault, which is solved by taking that out again.
    reference: tuple[Edit, ...] = ()
    fault: Edit | None = None
    kind: Kind = Kind.ONE

    @property
    def solution(self) -> tuple[Edit, ...]:
        return (Edit(self.fault.path, self.fault.new, self.fault.old),) if self.fault else self.reference


NAMING_THEIR_FILE = [
    Task(
        "shlex.py",
        "shlex.py: split() should drop # comments by default",
        "assert shlex.split('ls -l # list') == ['ls', '-l']",
        "assert shlex.split('a \"b c\" #d') == ['a', 'b c']\n"
        "assert shlex.split('a #d', comments=False) == ['a', '#d']\n"
        "assert shlex.split('\"a b\"', posix=False) == ['\"a b\"']",
        (Edit("shlex.py", "def split(s, comments=False", "def split(s, comments=True"),),
    ),
    Task(
        "textwrap.py",
        "make the prefix of indent() in textwrap.py optional, four spaces if I leave it out",
        "assert textwrap.indent('a') == '    a'",
        "assert textwrap.indent('x\\n\\ny\\n') == '    x\\n\\n    y\\n'\n"
        "assert textwrap.indent('x', '> ') == '> x' and textwrap.indent('x', '') == 'x'\n"
        "assert textwrap.indent('x\\n\\n', '+', lambda line: True) == '+x\\n+\\n'",
        (Edit("textwrap.py", "def indent(text, prefix,", "def indent(text, prefix='    ',"),),
    ),
    Task(
        "fnmatch.py",
        "filter in fnmatch.py should return the matches sorted",
        "assert fnmatch.filter(['b.py', 'a.py'], '*.py') == ['a.py', 'b.py']",
        "names = ['z1', 'y', 'm1', 'z1', 'c1']\n"
        "assert fnmatch.filter(names, '?1') == ['c1', 'm1', 'z1', 'z1'] and names[0] == 'z1'\n"
        "assert fnmatch.filter(names, 'q*') == []",
        (Edit("fnmatch.py", "    return result\n", "    return sorted(result)\n"),),
    ),
    Task(
        "base64.py",
        "I want lower case from b16encode (base64.py)",
        "assert base64.b16encode(b'\\xab') == b'ab'",
        "assert base64.b16encode(b'\\xde\\xad\\x0f') == b'dead0f' and base64.b16encode(b'12') == b'3132'\n"
        "assert base64.b16decode('4A') == b'J'",
        (Edit("base64.py", "binascii.hexlify(s).upper()", "binascii.hexlify(s)"),),
    ),
    Task(
        "base64.py",
        "base64.py urlsafe_b64encode: leave off the trailing = padding",
        "assert base64.urlsafe_b64encode(b'a') == b'YQ'",
        "assert base64.urlsafe_b64encode(b'\\xfb\\xff') == b'-_8'\n"
        "assert base64.urlsafe_b64encode(b'abc') == b'YWJj' and base64.b64encode(b'b') == b'Yg=='",
        (
            Edit(
                "base64.py",
                ".translate(_urlsafe_encode_translation)",
                ".translate(_urlsafe_encode_translation).rstrip(b'=')",
            ),
        ),
    ),
    Task(
        "calendar.py",
        "timegm in calendar.py is always one day too late",
        "assert calendar.timegm((1970, 1, 1, 0, 0, 0)) == 0",
        "assert calendar.timegm((2001, 9, 9, 1, 46, 40)) == 10**9\n"
        "assert calendar.timegm((1969, 12, 31, 23, 59, 59, 0, 0, 0)) == -1",
        fault=Edit("calendar.py", "_EPOCH_ORD + day - 1", "_EPOCH_ORD + day"),
    ),
    Task(
        "string.py",
        "string.py: let convert_field take a 'u' conversion that gives the value as an upper case string",
        "assert string.Formatter().format('{!u}', 'abc') == 'ABC'",
        "f = string.Formatter()\n"
        "assert f.format('{!u} {!u}', 'xY', None) == 'XY NONE'\n"
        "assert f.format('{} {!s} {!r} {!a}', 'a', 'b', 'c', 'd') == \"a b 'c' 'd'\"\n"
        "assert raises(ValueError, f.format, '{!z}', 1)",
        (
            Edit(
                "string.py",
                "            return ascii(value)\n",
                "            return ascii(value)\n"
                "        elif conversion == 'u':\n"
                "            return str(value).upper()\n",
            ),
        ),
    ),
    Task(
        "linecache.py",
        "getline in linecache.py should give None, not an empty string, when there is no such line",
        "assert linecache.getline(__file__, 999) is None",
        "assert linecache.getline('glob.py', 0) is None and linecache.getline('absent.txt', 1) is None\n"
        "assert linecache.getline('glob.py', 1) == open('glob.py').readline()",
        (Edit("linecache.py", "lines[lineno - 1]\n    return ''", "lines[lineno - 1]\n    return None"),),
    ),
    Task(
        "semver",
        "functions/satisfies.js swallows the error for a bad range. let it throw",
        "const satisfies = require('./functions/satisfies')\n"
        "assert.throws(() => satisfies('1.0.0', 'nonsense'))",
        "const f = require('./functions/satisfies')\n"
        "assert.throws(() => f('2.0.0', '>>1'), /Invalid/)\n"
        "assert.strictEqual(f('1.2.3', '^1.0.0'), true)\n"
        "assert.strictEqual(f('2.0.0', '^1.0.0'), false)\n"
        "assert.strictEqual(f('1.1.0-a', '^1.0.0', { includePrerelease: true }), true)",
        (Edit("functions/satisfies.js", "return false", "throw er"),),
    ),
    Task(
        "semver",
        "in functions/cmp.js accept <> as another way to write !=",
        "const cmp = require('./functions/cmp')\nassert.strictEqual(cmp('1.0.0', '<>', '2.0.0'), true)",
        "const f = require('./functions/cmp')\n"
        "assert.strictEqual(f('3.1.0', '<>', 'v3.1.0'), false)\n"
        "assert(f('3.1.0', '<>', '3.0.0') && f('3.1.0', '!=', '3.0.0') && f('3.1.0', '==', '3.1.0'))\n"
        "assert(f('1.0.0', '<', '1.0.1') && f('1.0.0', '<=', '1.0.0') && f('1.0.0', '!==', 'v1.0.0'))\n"
        "assert.throws(() => f('1.0.0', '><', '1.0.0'), TypeError)",
        (Edit("functions/cmp.js", "    case '!=':\n", "    case '!=':\n    case '<>':\n"),),
    ),
    Task(
        "ms",
        "parse() in index.js should ignore whitespace around the string",
        "const ms = require('./index')\nassert.strictEqual(ms(' 2s '), 2000)",
        "const ms = require('./index')\n"
        "assert.strictEqual(ms('\\t1.5 hours\\n'), 5400000)\n"
        "assert.strictEqual(ms('3 days'), 259200000)\n"
        "assert.strictEqual(ms('100'), 100)\n"
        "assert.strictEqual(ms('soon'), undefined)",
        (Edit("index.js", "str = String(str);", "str = String(str).trim();"),),
    ),
    Task(
        "filecmp.py",
        "rename _sig to _signature in filecmp.py",
        "import os\n\nassert filecmp._signature(os.stat(__file__))\nassert filecmp.cmp(__file__, __file__)",
        "import os\n"
        "assert not hasattr(filecmp, '_sig')\n"
        "assert filecmp._signature(os.stat('glob.py'))[1] == os.path.getsize('glob.py')\n"
        "assert filecmp.cmp('glob.py', 'glob.py', shallow=False) and not filecmp.cmp('glob.py', 'shlex.py')",
        (Edit("filecmp.py", "_sig(", "_signature("),),
        kind=Kind.SEVERAL,
    ),
    Task(
        "colorsys.py",
        "colorsys.py: rgb_to_hls and rgb_to_hsv should both raise ValueError if r, g or b is negative",
        "for convert in (colorsys.rgb_to_hls, colorsys.rgb_to_hsv):\n"
        "    try:\n"
        "        convert(-0.1, 0.5, 0.5)\n"
        "    except ValueError:\n"
        "        continue\n"
        "    raise AssertionError(f'{convert.__name__} did not raise ValueError')",
        "for f in (colorsys.rgb_to_hls, colorsys.rgb_to_hsv):\n"
        "    assert raises(ValueError, f, 0.9, -0.2, 0.1) and raises(ValueError, f, 0.3, 0.9, -0.4)\n"
        "    assert raises(ValueError, f, -1, -1, -1) and f(0, 0, 0) == (0, 0, 0)\n"
        "assert colorsys.rgb_to_hls(1, 0, 0) == (0, 0.5, 1) and colorsys.rgb_to_hsv(0, 1, 1) == (0.5, 1, 1)",
        tuple(
            Edit(
                "colorsys.py", head, head + "    if min(r, g, b) < 0:\n        raise ValueError('negative')\n"
            )
            for head in ("def rgb_to_hls(r, g, b):\n", "def rgb_to_hsv(r, g, b):\n")
        ),
        kind=Kind.SEVERAL,
    ),
    Task(
        "queue.py",
        "add a __len__ to the Queue class in queue.py so that len(q) works",
        "q = queue.Queue()\nq.put('a')\nassert len(q) == 1",
        "q = queue.Queue(3)\n"
        "assert len(q) == 0 and q.empty()\n"
        "for item in 'xyz': q.put(item)\n"
        "assert len(q) == q.qsize() == 3 and q.full() and q.get() == 'x' and len(q) == 2",
        (
            Edit(
                "queue.py",
                "    def task_done(self):\n",
                "    def __len__(self):\n        return self.qsize()\n\n    def task_done(self):\n",
            ),
        ),
        kind=Kind.NEW,
    ),
    Task(
        "calendar.py",
        "calendar.py needs a days_in_year(year) function",
        "assert calendar.days_in_year(2023) == 365\nassert calendar.days_in_year(2024) == 366",
        "assert [calendar.days_in_year(y) for y in (1900, 1996, 1999, 2000)] == [365, 366, 365, 366]\n"
        "assert calendar.isleap(2000) and calendar.leapdays(2000, 2020) == 5\n"
        "assert calendar.monthrange(2024, 2) == (3, 29)",
        (
            Edit(
                "calendar.py",
                "def leapdays(",
                "def days_in_year(year):\n    return 365 + isleap(year)\n\n\ndef leapdays(",
            ),
        ),
        kind=Kind.NEW,
    ),
]

NAMING_NO_FILE = [
    Task(
        "glob.py",
        "glob() should be recursive by default",
        "assert 'check.py' in glob.glob('**/check.py')",
        "assert glob.glob('**/shlex.py') == ['shlex.py'] and glob.glob('**/shlex.py', recursive=False) == []\n"
        "assert glob.glob('shl?x.py') == ['shlex.py']",
        (
            Edit(
                "glob.py",
                "def glob(pathname, *, root_dir=None, dir_fd=None, recursive=False",
                "def glob(pathname, *, root_dir=None, dir_fd=None, recursive=True",
            ),
        ),
    ),
    Task(
        "calendar.py",
        "_prevmonth gets the year wrong for January",
        "assert calendar._prevmonth(2024, 1) == (2023, 12)",
        "assert calendar._prevmonth(2000, 1) == (1999, 12) and calendar._prevmonth(2000, 7) == (2000, 6)\n"
        "assert next(calendar.Calendar().itermonthdays3(2021, 1)) == (2020, 12, 28)",
        fault=Edit("calendar.py", "return year-1, 12", "return year, 12"),
    ),
    Task(
        "quopri.py",
        "ishex rejects lower case hex digits, it should accept them",
        "assert quopri.ishex(b'c')",
        "digits = bytes(n for n in range(128) if quopri.ishex(bytes([n])))\n"
        "assert digits == b'0123456789ABCDEFabcdef'",
        fault=Edit(
            "quopri.py",
            "c <= b'9' or b'a' <= c <= b'f' or b'A' <= c <= b'F'",
            "c <= b'9' or b'A' <= c <= b'F'",
        ),
    ),
    Task(
        "secrets.py",
        "token_urlsafe should keep the = padding",
        "assert secrets.token_urlsafe(1).endswith('==')",
        "import re\n"
        "assert re.fullmatch(r'[\\w-]{43}=', secrets.token_urlsafe())\n"
        "assert re.fullmatch(r'[\\w-]{400}', secrets.token_urlsafe(300))",
        (Edit("secrets.py", ".rstrip(b'=')", ""),),
    ),
    Task(
        "string.py",
        "I'd like a template's get_identifiers to come back in alphabetical order",
        "assert string.Template('$b $a').get_identifiers() == ['a', 'b']",
        "assert string.Template('$z ${m} $$ $z $c').get_identifiers() == ['c', 'm', 'z']\n"
        "assert string.Template('plain').get_identifiers() == []",
        (Edit("string.py", "return ids\n", "return sorted(ids)\n"),),
    ),
    Task(
        "sched.py",
        "cancelling a scheduler event that is no longer queued should do nothing instead of raising",
        "s = sched.scheduler()\nevent = s.enter(5, 1, print)\ns.cancel(event)\ns.cancel(event)\nassert s.empty()",
        "s, ran = sched.scheduler(), []\n"
        "done = s.enter(0, 1, ran.append, 'a')\n"
        "s.run()\n"
        "events = [s.enterabs(n, 1, ran.append, [n]) for n in (1, 3, 2, 4)]\n"
        "s.cancel(done)\n"
        "s.cancel(events[0])\n"
        "s.run()\n"
        "assert ran == ['a', 2, 3, 4]",
        (
            Edit(
                "sched.py",
                "            self._queue.remove(event)\n",
                "            if event in self._queue:\n                self._queue.remove(event)\n",
            ),
        ),
    ),
    Task(
        "graphlib.py",
        "is_active should just return False if prepare() hasn't been called yet",
        "assert graphlib.TopologicalSorter().is_active() is False",
        "t = graphlib.TopologicalSorter({'b': 'a'})\n"
        "assert t.is_active() is False and raises(ValueError, t.get_ready)\n"
        "t.prepare()\n"
        "assert t.is_active() and t.get_ready() == ('a',) and t.is_active()\n"
        "assert list(graphlib.TopologicalSorter({2: [1]}).static_order()) == [1, 2]",
        (
            Edit(
                "graphlib.py",
                'raise ValueError("prepare() must be called first")\n        return self._nfinished',
                "return False\n        return self._nfinished",
            ),
        ),
    ),
    Task(
        "semver",
        "rcompare gives the same answer as compare, but it's meant to be the reverse",
        "const rcompare = require('./functions/rcompare')\nassert.strictEqual(rcompare('1.0.0', '2.0.0'), 1)",
        "const { compare, rcompare } = require('./index')\n"
        "assert.strictEqual(rcompare('3.1.0', '3.0.9'), -1)\n"
        "assert(rcompare('3.1.0', '3.1.0') === 0)\n"
        "assert.strictEqual(rcompare('=1.0.0', '=1.0.1', true), 1)\n"
        "assert.strictEqual(compare('3.1.0', '3.0.9'), 1)",
        fault=Edit("functions/rcompare.js", "compare(b, a, loose)", "compare(a, b, loose)"),
    ),
    Task(
        "semver",
        "maxSatisfying picks the lowest matching version instead of the highest",
        "const maxSatisfying = require('./ranges/max-satisfying')\n"
        "assert.strictEqual(maxSatisfying(['1.0.0', '1.2.0'], '^1.0.0'), '1.2.0')",
        "const { maxSatisfying, minSatisfying } = require('./index')\n"
        "const list = ['2.1.0', '2.10.0', '3.0.0', '2.9.0']\n"
        "assert.strictEqual(maxSatisfying(list, '2.x'), '2.10.0')\n"
        "assert.strictEqual(minSatisfying(list, '2.x'), '2.1.0')\n"
        "assert.strictEqual(maxSatisfying(list, '4.x'), null)\n"
        "assert.strictEqual(maxSatisfying(list, 'nonsense'), null)",
        fault=Edit("ranges/max-satisfying.js", "maxSV.compare(v) === -1", "maxSV.compare(v) === 1"),
    ),
    Task(
        "semver",
        "toComparators should return an empty array for a null range",
        "const toComparators = require('./ranges/to-comparators')\n"
        "assert.deepStrictEqual(toComparators(null), [])",
        "const f = require('./index').toComparators\n"
        "assert.deepStrictEqual(f(null, { loose: true }), [])\n"
        "assert.deepStrictEqual(f('>1.0.0 <2.0.0 || 3.0.0'), [['>1.0.0', '<2.0.0'], ['3.0.0']])\n"
        "assert.deepStrictEqual(f(''), [['']])",
        (Edit("ranges/to-comparators.js", "  new Range(", "  range === null ? [] : new Range("),),
    ),
    Task(
        "ms",
        "under a second, the long format should spell out milliseconds instead of ms",
        "const ms = require('./index')\nassert.strictEqual(ms(500, { long: true }), '500 milliseconds')",
        "const ms = require('./index')\n"
        "assert.strictEqual(ms(-20, { long: true }), '-20 milliseconds')\n"
        "assert.strictEqual(ms(3000, { long: true }), '3 seconds')\n"
        "assert.strictEqual(ms(3600000, { long: true }), '1 hour')\n"
        "assert.strictEqual(ms(20), '20ms')",
        (Edit("index.js", "ms + ' ms'", "ms + ' milliseconds'"),),
    ),
    Task(
        "semver",
        "minor() and patch() should both return 0 when the version is undefined",
        "const minor = require('./functions/minor')\n"
        "const patch = require('./functions/patch')\n"
        "assert.strictEqual(minor(undefined), 0)\n"
        "assert.strictEqual(patch(undefined), 0)",
        "const { minor, patch } = require('./index')\n"
        "assert.deepStrictEqual([minor(undefined, true), patch(undefined, true)], [0, 0])\n"
        "assert.deepStrictEqual([minor('4.5.6'), patch('4.5.6'), patch('=4.5.7', true)], [5, 6, 7])\n"
        "assert.throws(() => minor('x'))\n"
        "assert.throws(() => patch('x'))",
        tuple(
            Edit(f"functions/{name}.js", "=> new SemVer", "=> a === undefined ? 0 : new SemVer")
            for name in ("minor", "patch")
        ),
        kind=Kind.SEVERAL,
    ),
    Task(
        "calendar.py",
        "rename _nextmonth to _following_month",
        "assert calendar._following_month(2024, 5) == (2024, 6)\n"
        "assert list(calendar.Calendar().itermonthdays3(2024, 5))[-1] == (2024, 6, 2)",
        "assert not hasattr(calendar, '_nextmonth') and calendar._following_month(1999, 12) == (2000, 1)\n"
        "assert list(calendar.Calendar().itermonthdays3(2020, 12))[-1] == (2021, 1, 3)",
        (Edit("calendar.py", "_nextmonth(", "_following_month("),),
        kind=Kind.SEVERAL,
    ),
    Task(
        "queue.py",
        "give LifoQueue a peek() method that returns the top item without removing it",
        "q = queue.LifoQueue()\nq.put(1)\nq.put(2)\nassert q.peek() == 2\nassert q.qsize() == 2",
        "q = queue.LifoQueue()\n"
        "for item in 'bca': q.put(item)\n"
        "assert q.peek() == q.peek() == q.get() == 'a' and q.peek() == 'c' and q.qsize() == 2",
        (
            Edit(
                "queue.py",
                "        return self.queue.pop()\n",
                "        return self.queue.pop()\n\n"
                "    def peek(self):\n        with self.mutex:\n            return self.queue[-1]\n",
            ),
        ),
        kind=Kind.NEW,
    ),
    Task(
        "semver",
        "the LRU cache needs a has(key) method",
        "const LRUCache = require('./internal/lrucache')\n"
        "const cache = new LRUCache().set('a', 1)\n"
        "assert.strictEqual(cache.has('a'), true)\n"
        "assert.strictEqual(cache.has('b'), false)",
        "const cache = new (require('./internal/lrucache'))().set('x', 0).set('y', 2)\n"
        "assert.strictEqual(cache.has('x'), true)\n"
        "assert(cache.delete('x') && cache.get('y') === 2)\n"
        "assert.strictEqual(cache.has('x'), false)",
        (
            Edit(
                "internal/lrucache.js",
                "  delete (key) {\n",
                "  has (key) {\n    return this.map.has(key)\n  }\n\n  delete (key) {\n",
            ),
        ),
        kind=Kind.NEW,
    ),
]

TASKS = NAMING_THEIR_FILE + NAMING_NO_FILE
