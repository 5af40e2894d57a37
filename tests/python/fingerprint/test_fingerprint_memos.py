"""A result that a helper has kept counts, unless the helper would give the same now."""

import gc
import weakref

import pytest
from sources import IMPORTS, compile_with

from hotstart._fingerprint import PassingStateError, fingerprint

OWN = {
    "jit_cache": "hotstart.jit_cache",
    "persistent": "hotstart.jit_cache(persist=hotstart.Cache(disable=True), serializer=Same())",
    "LRUCache": "lambda g: hotstart.LRUCache()(g)",
    "LRUCache with compile=": "lambda g: hotstart.LRUCache(compile=g).cache_compile",
}
ALL = OWN | {"cache": "functools.cache", "lru_cache": "functools.lru_cache"}
own = pytest.mark.parametrize("memo", OWN.values(), ids=OWN)
every = pytest.mark.parametrize("memo", ALL.values(), ids=ALL)

HEAD = """
import hotstart
class Same:  # It stores nothing that could be loaded, so each result stays the function's own.
    def dumps(self, result): return b""
    def loads(self, stored): raise ValueError
K = 0
"""
READS_K = "@memo\ndef g(x): return K + x\ndef f(x=0): return g(x)\n"


@pytest.fixture
def program(load, memo):
    return lambda source: load(f"{IMPORTS}{HEAD}memo = {memo}\n{source}")


def digests(program, source, history):
    """How many fingerprints of `f` two histories lead to."""
    found = set()
    for value in (1, 2):
        app = program(source)
        history(app, value)
        found.add(fingerprint(app.f))
    return len(found)


@every
@pytest.mark.parametrize("when", ["before any walk", "between compiles", "in a compile"])
def test_a_result_counts_once_a_global_has_changed(program, when):
    def history(app, value):
        if when == "between compiles":
            compile_with(app.f, 5)
        app.K = value
        compile_with(app.f) if when == "in a compile" else app.g(0)
        app.K = 0

    assert digests(program, READS_K, history) == 2


@every
@pytest.mark.parametrize(
    "helper",
    [
        "class C:\n  def m(s, x): return K\ng = memo(C().m)",
        "class C:\n  def __call__(s, x): return K\ng = memo(C())",
        "g = memo(functools.partial(lambda y, x: K, 0))",
    ],
)
def test_a_result_of_any_callable_counts(program, helper):
    def history(app, value):
        app.K = value
        app.g(0)
        app.K = 0

    assert digests(program, helper + "\ndef f(): return g(0)", history) == 2


@every
def test_a_result_that_was_kept_while_a_compile_had_changed_a_global_counts(program):
    source = READS_K + "def f(k):\n  global K\n  K = k\n  g(0)\n  K = 0"
    assert digests(program, source, lambda app, value: compile_with(app.f, value)) == 2


@pytest.mark.parametrize("memo", [ALL["jit_cache"], ALL["LRUCache"], ALL["cache"]])
def test_a_result_counts_once_its_argument_has_changed(program):
    def history(app, value):
        app.c.k = value
        compile_with(app.f)
        app.c.k = 0

    source = "class C: pass\nc = C()\ng = memo(lambda x: x[0].k)\ndef f(): return g((c,))"
    assert digests(program, source, history) == 2


@every
def test_a_result_counts_once_the_old_one_that_it_was_made_from_is_gone(program):
    def history(app, value):
        app.K = value
        app.below()
        app.K = 0
        compile_with(app.f)
        app.below.cache_clear()

    source = "below = functools.cache(lambda: K)\ng = memo(lambda x: below())\nf = lambda: g(0)"
    assert digests(program, source, history) == 2


@every
def test_compiles_that_fill_a_chain_of_memos_leave_the_same_fingerprint(program):
    app = program(
        "early, late = functools.cache(lambda: K), functools.cache(lambda x: (x for x in 'a'))\n"
        "early()\ng = memo(lambda x: (early(), late(x)))\n"
        "def f(x): return late(-x), g(x), g(x + 1)"
    )
    before = fingerprint(app.f)
    for x in (1, 2, 7):
        compile_with(app.f, x)
        assert fingerprint(app.f) == before


@pytest.mark.parametrize("memo", [ALL["jit_cache"], ALL["cache"]])
def test_an_argument_that_a_compile_makes_and_changes_does_not_count(program):
    app = program("class C:\n  @memo\n  def m(s): s.k = 1\ndef f(): C().m()")
    before = fingerprint(app.f)
    compile_with(app.f)
    assert fingerprint(app.f) == before


@pytest.mark.parametrize("memo", [ALL["jit_cache"], ALL["cache"]])
def test_a_methods_result_counts_once_what_its_sibling_reads_has_changed(program):
    def history(app, value):
        app.K = value
        compile_with(app.f)
        app.K = 0

    source = "class C:\n  def k(s): return K\n  @memo\n  def m(s): return s.k()\nf = C().m"
    assert digests(program, source, history) == 2


@own
def test_calls_between_compiles_do_not_count(program):
    app = program(READS_K)
    before = fingerprint(app.f)
    app.g(1)
    assert fingerprint(app.f) == before


@every
def test_the_order_of_the_calls_does_not_count(program):
    def history(app, value):
        app.K = 1
        for x in (1, 2, 3) if value == 1 else (3, 1, 2, 1):
            app.g(x)
        app.K = 0

    assert digests(program, READS_K, history) == 1


@every
def test_an_old_result_that_cannot_be_described_is_named(program):
    app = program("@memo\ndef g(x): return (x for x in 'a'), K\ndef f(): return g(0)")
    app.g(0)
    app.K = 1
    with pytest.raises(PassingStateError, match="a result that g has kept"):
        fingerprint(app.f)


@pytest.mark.parametrize("memo", [ALL["jit_cache"]])
def test_a_watched_helper_lets_go_of_its_results_and_can_be_collected(program):
    app = program("class C: pass\ng = memo(lambda x: C())\ndef f(): return g(0)")
    compile_with(app.f)
    result, helper = weakref.ref(app.g(0)), weakref.ref(app.g)
    app.g.cache_clear()
    assert result() is None
    del app.g
    gc.collect()
    assert helper() is None


# Through `jit_cache(persist=...)` itself. Each load stands for another process.


@pytest.fixture
def process(load, cache_dir):
    def process(source, directory=cache_dir):
        persist = f"persist = hotstart.jit_cache(persist=hotstart.Cache(dir={str(directory)!r}))"
        return load(f"{IMPORTS}{HEAD}{persist}\n{source}")

    return process


@pytest.mark.parametrize("memo", ["hotstart.jit_cache", "persist", ALL["LRUCache"]])
def test_an_old_result_does_not_reach_another_process(process, memo):
    source = f"g = ({memo})(lambda x: str(K))\n@persist\ndef f(): return g(0)"
    first = process(source)
    first.K = 1
    first.g(0)
    first.K = 0
    assert first.f() == "1"
    assert process(source).f() == "0"


def test_the_results_of_a_persistent_helper_cost_no_hits(process):
    source = "g = persist(lambda x: str(x))\n@persist\ndef f(x): return f(x - 1) if x else g(x)"
    first = process(source)
    first.g(7)
    first.f(1), first.f(3)
    second = process(source)
    second.f(3), second.f(2), second.f(1)
    assert second.f.cache_info().misses == 0


def test_a_method_that_loads_what_its_sibling_builds_costs_no_hits(process):
    source = """
class Compiler:
    def __hotstart_key__(self): return 0
    @persist
    def build(self, n): return bytes(n)
    @hotstart.jit_cache
    def load(self, n): return self.build(n), ctypes.CDLL(None)
"""
    for order, misses in [((1, 2, 3), 3), ((3, 1, 2), 0)]:
        compiler = process(source).Compiler()
        for n in order:
            compiler.load(n)
        assert type(compiler).build.cache_info().misses == misses


def test_a_call_that_changes_a_global_before_any_walk_has_met_it_counts(process):
    source = """
@hotstart.jit_cache
def g():
    global K
    old, K = K, 0
    f(0)
    return str(old)
@persist
def f(x): return g() if x else ""
"""
    for value in (1, 2):
        app = process(source)
        app.K = value
        app.g()
        assert app.f(1) == str(value)


@pytest.mark.parametrize("result", ["hotstart.Files({'a': b'%d' % K})", "{'a': path(K)}"])
def test_a_kept_entry_or_member_counts_by_its_content_in_any_store(process, tmp_path, result):
    source = f"""
def path(k):
    (file := pathlib.Path({str(tmp_path / "a")!r})).write_text(str(k))
    return file
@persist
def build(): return {result}
g = hotstart.jit_cache(lambda: build())
def f(): return g()
"""
    found = []
    for store, value in [("one", 1), ("two", 1), ("three", 2)]:
        app = process(source, tmp_path / store)
        app.K = value
        app.g()
        app.K = 0
        found.append(fingerprint(app.f))
    assert found[0] == found[1] != found[2]
