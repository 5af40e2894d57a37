"""An edit to what a function reaches changes its fingerprint, and nothing else does."""

import builtins
import os
import subprocess
import sys

import pytest
from sources import IMPORTS, digest

from hotstart._fingerprint import fingerprint

# `$` stands for the edit. Each defines f.
REACHED = {
    "constant": "def f(): return $",
    "global": "K = $\ndef f(): return K",
    "callee": "def g(): return $\ndef f(): return g()",
    "default": "def f(x=$): return x",
    "keyword default": "def f(*, x=$): return x",
    "annotation": "def f(x: $): return x",
    "closure": "def make(k): return lambda: k\nf = make($)",
    "nested function": "K = $\ndef f(): return [(lambda: K)() for _ in 'a']",
    "nested class": "K = $\ndef f():\n  class C:\n    x = K\n    def m(s): s.a = s.b = 0",
    "set constant": "def f(x): return x in {'a', 'b', $}",
    "recursion": "def g(n): return f(n - $)\ndef f(n): return g(n)",
    "imported name": "from helper.part import g\ndef f(): return g()",
    "module attribute": "import helper.part\ndef f(): return helper.part.K",
    "late import": "def f():\n  import helper.part\n  return helper.part.g()",
    "late import as": "def f():\n  import helper.part as p\n  return p.g()",
    "late from import": "def f():\n  from helper.part import C, g as h\n  return h()",
    "late import in closure": "def f():\n  from helper import part\n  return lambda: part.K",
    "method": "from helper.part import C\ndef f(): return C().m()",
    "base class": "from helper.part import C\nclass D(C): pass\ndef f(): return D().m()",
    "bound method": "from helper.part import C\nm = C().m\ndef f(): return m()",
    "sibling method": "class C:\n  def g(s): return $\n  def f(s): return s.g()\nf = C.f",
    "property": "class C:\n  @property\n  def p(s): return $\ndef f(): return C().p",
    "static method": "class C:\n  @staticmethod\n  def s(): return $\ndef f(): return C.s()",
    "class attribute": "class C: k = $\ndef f(): return C.k",
    "function attribute": "def g(): pass\ng.k = $\ndef f(): return g.k",
    "instance": "class C: pass\nc = C()\nc.k = $\ndef f(): return c.k",
    "special attribute": "class C: __tile__ = $\ndef f(): return C.__tile__",
    "special tuple": "class C: __tile__ = (0, [$])\ndef f(): return C.__tile__",
    "special object": "class C: __tile__ = range($)\ndef f(): return C.__tile__",
    "callable as a method": "class C: __call__ = functools.partial(max, $)\nf = lambda: C()(0)",
    "partial method": "class C: __call__ = functools.partialmethod(print, $)\nf = lambda: C()()",
    "global that a class adds to": "n = $\ndef f():\n  class C:\n    n += 1\n  return C.n",
    "slots": "class C: __slots__ = ('k',)\nc = C()\nc.k = $\ndef f(): return c.k",
    "dataclass": "@dataclasses.dataclass\nclass C: k: object = object()\nc = C($)\nf = lambda: c",
    "made class": "C = dataclasses.make_dataclass('C', [('k', int, $)])\ndef f(): return C()",
    "named tuple": "c = collections.namedtuple('C', 'k')($)\ndef f(): return c",
    "enum": "class E(enum.Enum): A = $\ndef f(): return E.A",
    "partial": "g = functools.partial(max, $)\ndef f(): return g(0)",
    "named partial": "g = functools.wraps(max)(functools.partial(max, $))\ndef f(): return g(0)",
    "lru_cache": "@functools.cache\ndef g(): return $\ndef f(): return g()",
    "contextmanager": "@contextlib.contextmanager\ndef g(): yield $\ndef f(): return g()",
    "dispatch": "g = functools.singledispatch(id)\ng.register(int, lambda x: $)\nf = lambda: g",
    "decorator argument": "def by(k): return lambda g: lambda: k * g()\n@by($)\ndef f(): return 1",
    "table of functions": "T = {'a': [lambda: $]}\ndef f(): return T['a'][0]()",
    "set of functions": "def g(): return S, $\nS = {g, lambda: 0}\ndef f(): return S",
    "cyclic list": "L = [$]\nL.append(L)\ndef f(): return L",
    "array": "A = array.array('i', [0] * 5000 + [$])\ndef f(): return A[-1]",
    "memoryview": "M = memoryview(bytes([$]))\ndef f(): return M",
    "pattern": "P = re.compile('$')\ndef f(): return P",
    "path": "P = pathlib.Path('/opt/$')\ndef f(): return P",
    "context variable": "V = contextvars.ContextVar('v', default=$)\ndef f(): return V.get()",
    "own key": "class C:\n  def __hotstart_key__(s): return s.k\nc = C()\nc.k = $\nf = lambda: c",
    "list that is also read": "L = [$]\ndef f():\n  L.append(0)\n  return L[0]",
    "count that is also read": "n = $\ndef f():\n  global n\n  n += 1\n  return n",
    "tally that is also read": "class C:\n  n = $\n  def m(s): C.n += 1\nf = lambda: C().n",
    "own append": "class C:\n  def append(s, x): return $\nc = C()\ndef f(): return c.append(0)",
    "late import of a global": "def f():\n  global p\n  import helper.part as p",
    "tally in a set": "class C:\n  n = $\n  def m(s): C.n += 1\nS = {C}\nf = lambda: max(S).n",
}
TALLY = "class C:\n  flags = [$]\n  def add(s, x): s.flags.append(x)\n"
# The same, for what the code seems only to write to.
REACHED |= {
    "format": TALLY + "def f(): return '{0.flags}'.format(C())",
    "computed format": TALLY + "def f(text): return text.format(C())",
    "special attribute in a format": "class C: __tile__ = range($)\nf = lambda x: x.format(C)",
    "link in a format": "K = $\ndef g(): pass\nf = lambda: '{0.__globals__[K]}'.format(g)",
    "match": TALLY + "def f():\n  match C():\n    case C(flags=[x]): return x",
    "match by position": "class C: a, b, __match_args__ = 0, 1, ('_ab'[$],)\n"
    "def f():\n  match C():\n    case C(x): return x",
    "__setitem__": "class C:\n  def __setitem__(s, k, out): out.append(s.k)\nc = C()\nc.k = $\n"
    "def f(out): c[0] = out",
    "__setattr__": "class C:\n  def __setattr__(s, k, out): out.append(s.k)\nc = C()\n"
    "vars(c)['k'] = $\ndef f(out): c.x = out",
    "setter": "class C: x = property(None, lambda s, out: out.append(s.k))\nc = C()\nc.k = $\n"
    "def f(out): c.x = out",
    "__iadd__": "class C:\n  def __iadd__(s, x): raise KeyError(s.k)\nc = C()\nc.k = $\n"
    "def f():\n  global c\n  c += 1",
    "__iadd__ of an item": "class C:\n  def __iadd__(s, x): raise KeyError($)\nL = [C()]\n"
    "def f(): L[0] += 1",
    "__radd__": "n = $\ndef f(x):\n  global n\n  n += x",
    "length of a list": "L = [0] * $\ndef f(): L[1] = 0",
    "key of a count": "D = {$: 0}\ndef f(): D[1] += 1",
    "owner of a method": "L = [$]\ndef f():\n  m = L.append\n  return m.__self__",
    "list behind a property": "class C: log = property(lambda s: s.k and [])\nc = C()\n"
    "vars(c).update(log=[], k=$)\ndef f(): c.log.append(0)",
}
# The same, for state that is kept in the standard library's objects.
REACHED |= {
    "attribute of a memo": "g = functools.cache(lambda: 0)\ng.k = $\ndef f(): return g.k",
    "attribute of a wrapper": "g = contextlib.contextmanager(lambda: 0)\ng.k = $\nf = lambda: g.k",
    "private one of a wrapper": "g = contextlib.contextmanager(id)\ng._k = $\nf = lambda: g._k",
    "method of a wrapper": "g = contextlib.contextmanager(id)\ng.m = lambda: $\nf = lambda: g.m()",
    "private one of a member": "class E(enum.Enum): A = 0\nE.A._k = $\ndef f(): return E.A._k",
    "method of a member": "class E(enum.Enum): A = 0\nE.A.m = lambda: $\ndef f(): return E.A.m()",
    "name of a function": "def g(): pass\ng.__name__ = 'g$'\ndef f(): return g.__name__",
    "name of a class": "class C: pass\nC.__name__ = 'C$'\ndef f(): return C.__name__",
    "new type": "import typing\nT = typing.NewType('T', typing.Literal[$])\nf = lambda: T",
    "type variable": "import typing\nT = typing.TypeVar('T', bound='C$')\nf = lambda: T",
    "pickled by name": "class C: __reduce__ = lambda s: 'c'\nc = C()\nc.k = $\nf = lambda: c",
    "attribute of a member": "class E(enum.Enum): A = 0\nE.A.k = $\ndef f(): return E.A.k",
    "kept result": "K = $\ng = functools.cache(lambda: K)\ng()\nK = 0\ndef f(): return g()",
    "kept result in a bounded memo": "K = $\ng = functools.lru_cache(lambda x: K)\ng(x=0), g(1)\n"
    "K = 0\ndef f(): return g(1)",
    "shared value": "V = multiprocessing.Value('i', $)\ndef f(): return V.value",
    "shared array": "V = multiprocessing.Array('i', [0, $])\ndef f(): return V[1]",
    "raw shared value": "V = multiprocessing.RawValue('d', $)\ndef f(): return V.value",
    "event": "E = threading.Event()\nif $ > 1: E.set()\ndef f(): return E.is_set()",
    "queue": "Q = queue.Queue()\nQ.put($)\ndef f(): return Q.get()",
    "future": "F = concurrent.futures.Future()\nF.set_result($)\ndef f(): return F.result()",
    "counter": "names = itertools.count($)\ndef f(): return next(names)",
    "weak table": "T = weakref.WeakKeyDictionary({int: $})\ndef f(): return T[int]",
    "level of a logger": "log = logging.Logger('a', $)\ndef f(): return log.isEnabledFor(1)",
    "name of a logger": "log = logging.Logger('a$')\ndef f(): return log.name",
    "size of a queue": "Q = queue.Queue($)\ndef f(): return Q.maxsize",
    "local slot": "class L(threading.local): __slots__ = 'a'\nl = L(); l.a = $\nf = lambda: l.a",
    "text of a property": "P = property(doc='a$')\ndef f(): return P.__doc__",
    "attribute of a thread": "class T(threading.Thread): pass\nt = T()\nt.k = $\nf = lambda: t.k",
}
# The same, for what the code reaches without naming it.
REACHED |= {
    "globals()": "K = $\ndef f(name): return globals()[name]",
    "globals() by another name": "K = $\nscope = globals\ndef f(name): return scope()[name]",
    "globals kept in a variable": "K = $\nG = globals()\ndef f(name): return G[name]",
    "whole module": "from helper import part\ndef f(name): return getattr(part, name)",
    "vars of a module": "from helper import part\ndef f(name): return vars(part)[name]",
    "__dict__ of a module": "from helper import part\ndef f(name): return part.__dict__[name]",
    "special name in a module": "__tile__ = $\ndef f(name): return globals()[name]",
    "module's __getattr__": "import helper as h\nh.__getattr__ = lambda n: $\nf = lambda: h",
    "eval": "K = $\ndef f(): return eval(' K + 1')",
    "eval of a callee": "from helper import part\ndef f(): return eval('part.g()', None, None)",
    "eval in eval": "K = $\ndef f(): return eval('eval(\"K\")')",
    "eval of a late import": "def f():\n  import helper.part\n  return eval('helper.part.K')",
    "eval by another name": "from builtins import eval as run\nK = $\ndef f(): return run('K')",
    "eval as an attribute": "K = $\ndef f():\n  import builtins\n  return builtins.eval('K')",
    "exec": "def f(scope): exec('from helper.part import g', scope); return scope['g']()",
    "exec of a star": "def f(scope): exec('from helper.part import *', scope); return scope",
    "namespace of exec": "N = {}\nexec('def g(): return $', N)\ndef f(): return N['g']()",
    "locals()": "def m(L): return lambda: L.append(0) or locals()['L']\nf = m([$])",
    "vars()": "def f():\n  from helper import part\n  return vars()['part'].K",
    "__import__": "def f(): return __import__('helper.part').part.K",
    "import_module": "def f(): return importlib.import_module('helper.part').K",
    "late importlib": "def f():\n  from importlib import import_module as m\n  m('helper.part')",
    "sys.modules": "import helper.part\ndef f(): return sys.modules['helper.part'].K",
    "sys.modules.get": "import helper.part\ndef f(): return sys.modules.get('helper.part').K",
    "own module": "K = $\ndef f(name): return getattr(sys.modules[__name__], name)",
    "__globals__": "from helper.part import C\nC.m.__globals__['J'] = C.m.__globals__.pop('K')\n"
    "def f(): return C.m.__globals__['J']",
    "__closure__": "def m(L): return lambda: L.append(0)\ng = m([$])\nf = lambda: g.__closure__",
    "__subclasses__": "class A: pass\nclass B(A): k = $\ndef f(): return A.__subclasses__()[0].k",
    "computed tuple": "class C: __tile__ = {0: ($,)}\ndef f(name): return getattr(C, name)",
    "computed attribute": "class C: __tile__ = $\ndef f(name): return getattr(C, name)",
    "vars of a class": "class C: __tile__ = $\ndef f(name): return vars(C)[name]",
    "__dict__ of a class": "class C: __tile__ = $\ndef f(name): return C.__dict__[name]",
    "attrgetter": "class C: __tile__ = $\ndef f(name): return operator.attrgetter(name)(C)",
    "getattr handed on": "class C: __tile__ = $\nT = [getattr]\ndef f(name): return T[0](C, name)",
    "eval in an object with a key": "K = $\nclass C:\n  def __hotstart_key__(s): return 0\n"
    "  def run(s, text): return eval(text)\nc = C()\ndef f(text): return c.run(text)",
    "import in an object with a key": "from importlib import import_module\nclass C:\n"
    "  def __hotstart_key__(s): return $\n  def load(s, x): return import_module(x)\nc = C()\n"
    "def f(x): return c.load(x)",
}


@pytest.mark.parametrize("source", REACHED.values(), ids=REACHED)
def test_an_edit_changes_it_but_a_move_and_comments_do_not(load, source):
    original = digest(load, source, "1")
    assert digest(load, source, "2") != original
    assert digest(load, source, "1", spacing="\n\n# A comment.\n") == original


@pytest.mark.parametrize("result", ["TABLE['k']", "sys.modules['helper.part'].K"])
def test_what_a_callee_imports_for_its_effects_counts(load, result):
    app = f"import sys\nTABLE = {{}}\ndef g(): import helper.part\ndef f(): g(); return {result}"
    helper = "import app\nK = app.TABLE['k'] = {}"
    assert fingerprint(load(app, helper.format(1)).f) != fingerprint(load(app, helper.format(2)).f)
    before_the_import = fingerprint(f := load(app, helper.format(1)).f)
    assert fingerprint(f) == before_the_import


def test_values_that_compare_equal_or_print_alike_differ(load):
    values = ["1", "1.0", "True", "0.0", "-0.0", "'1'", "b'1'", "(1,)", "[1]", "{1}", "None"]
    values += ["('a', 'b')", "('ab',)", "((), ())", "(((),),)", "{1: 2, 3: 4}", "{3: 4, 1: 2}"]
    for source in (REACHED["constant"], REACHED["global"]):
        assert len({digest(load, source, value) for value in values}) == len(values)


def test_code_with_the_same_instructions_in_other_blocks_differs(load):
    source = "def f(g):\n  if g:\n    g(1)\n$g(2)"
    assert digest(load, source, "    ") != digest(load, source, "  ")


def test_breaking_a_line_does_not_change_it(load):
    source = "def f(a, b):\n  return max(a,$b)"
    assert digest(load, source, " ") == digest(load, source, "  # Why.\n")


def test_what_it_does_not_reach_does_not_count(load):
    source = "import helper.part\nK = $\ndef g(): return K\ndef f(): return helper.part.os.sep"
    assert digest(load, source, "1") == digest(load, source, "2")


def test_paths_inside_the_project_move_with_it(load):
    source = "HERE = pathlib.Path(__file__).parent / '$'\ndef f(): return HERE, __file__"
    assert digest(load, source, "a") == digest(load, source, "a") != digest(load, source, "b")


def test_it_follows_a_change_made_at_run_time(load):
    app = load("K = [1]\ndef f(): return K[0]")
    before = fingerprint(app.f)
    app.K[0] = 2
    assert fingerprint(app.f) != before


def test_the_command_line_counts_for_code_that_reads_it(load, monkeypatch):
    def with_argument(text):
        monkeypatch.setattr(sys, "argv", ["app", text])
        return digest(load, "def f(): return sys.argv[1]", "")

    assert with_argument("1") == with_argument("1") != with_argument("2")


def test_further_values_count(load):
    app = load("def f(): pass\nclass A: k = 1\nclass B: k = 2")
    assert len({fingerprint(app.f), fingerprint(app.f, app.A), fingerprint(app.f, app.B)}) == 3


def test_a_name_that_was_put_among_the_builtins_counts(load, monkeypatch):
    app = load("def f(): return abs(TILE)")
    digests = {fingerprint(app.f)}
    for name, value in [("TILE", 1), ("TILE", 2), ("abs", lambda x: x), ("abs", (x for x in "a"))]:
        monkeypatch.setattr(builtins, name, value, raising=False)
        digests.add(fingerprint(app.f))
    assert len(digests) == 5


def test_a_long_chain_of_calls_is_followed_to_its_end(load):
    source = "".join(f"def g{n}(): return g{n + 1}()\n" for n in range(1500))
    source += "def g1500(): return $\nf = g0"
    assert digest(load, source, "1") != digest(load, source, "2")


def test_hash_seeds_and_addresses_do_not_reach_it(tmp_path):
    sources = [IMPORTS + source.replace("$", "1") for source in REACHED.values()]
    sources = [source for source in sources if "helper" not in source]
    sources.append("S = {'a', 'b', ('c', frozenset('de')), object(), len}\ndef f(): return S")
    (tmp_path / "main.py").write_text(
        "import importlib\n"
        "from hotstart._fingerprint import fingerprint\n"
        f"for n in range({len(sources)}):\n"
        "    print(n, fingerprint(importlib.import_module(f'm{n}').f).hex())"
    )
    for n, source in enumerate(sources):
        (tmp_path / f"m{n}.py").write_text(source)
    first, second = (
        subprocess.check_output(
            [sys.executable, tmp_path / "main.py"], env=os.environ | {"PYTHONHASHSEED": seed}
        ).splitlines()
        for seed in ("1", "2")
    )
    assert len(first) == len(sources)
    assert first == second


def test_a_cache_does_not_count_and_a_file_counts_by_its_content(load, tmp_path, cache):
    source = tmp_path / "kernel.c"
    source.write_text("one")
    app = load(
        f"""
        import hotstart
        SOURCE, KEY, HOST = hotstart.File({str(source)!r}), hotstart.Key("k"), hotstart.host()
        plans = hotstart.LRUCache(compile=str)
        @hotstart.jit_cache
        def g(): return SOURCE, HOST
        def f(): return cache.put(KEY, {{"a": b""}}), plans.cache_compile(1), g()
        """
    )
    app.cache = cache
    before = fingerprint(app.f)
    app.f()
    assert fingerprint(app.f) == before
    source.write_text("two")
    assert fingerprint(app.f) != before
