import gc
import inspect
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotstart import CycleError, LRUCache


class Graph:
    """Equal by structure, with a hash that says nothing."""

    def __init__(self, *ops):
        self.ops = ops

    def __hash__(self):
        return 7

    def __eq__(self, other):
        return self.ops == other.ops


class Executor:
    def __init__(self, graph):
        self.graph = graph


def test_fusions_are_compared_by_their_own_equality():
    plans = LRUCache(compile=Executor)
    add = plans.cache_compile(Graph("add"))
    assert plans.cache_compile(fusion=Graph("add")) is add
    assert plans.cache_compile(Graph("mul")) is not add
    assert plans.cache_compile(1) is plans.cache_compile(1.0)
    assert plans.num_fusions() == 3


def test_the_least_recently_used_goes_and_outlives_its_eviction():
    plans = LRUCache(max_fusions=2, compile=Executor)
    a, b = plans.cache_compile(Graph("a")), plans.cache_compile(Graph("b"))
    plans.cache_compile(Graph("a"))
    plans.cache_compile(Graph("c"))
    assert plans.cache_compile(Graph("a")) is a
    assert plans.cache_compile(Graph("b")) is not b
    assert (b.graph, plans.num_fusions()) == (Graph("b"), 2)


def test_stats_give_the_counts_and_the_hits_in_lru_order():
    plans = LRUCache(2, compile=Executor)
    assert plans.stats() == "Empty, with a capacity of 2\n"
    for name in "aabbbbcc":
        plans.cache_compile(name)
    assert plans.stats().splitlines() == [
        "Capacity: 2",
        "Size: 2",
        "Compiled: 3",
        "Lookups: 8",
        "Hits: 5",
        "Hit rate: 62.5%",
        "Hits of each item, most recently used first:",
        "  0: 1",
        "  1: 3",
    ]


def test_it_decorates_the_compile_function():
    plans = LRUCache(max_fusions=4)

    @plans
    def make_executor(graph):
        """Plans a graph."""
        return Executor(graph)

    first = make_executor(Graph("a"))
    assert make_executor(graph=Graph("a")) is first
    assert make_executor.cache_compile(Graph("a")) is plans.cache_compile(Graph("a")) is first
    assert (make_executor.num_fusions(), make_executor.stats()) == (1, plans.stats())
    assert make_executor.__doc__ == "Plans a graph."
    assert str(inspect.signature(make_executor)) == "(graph)"
    with pytest.raises(TypeError, match=r"already compiles with .*make_executor"):
        plans(Executor)


def test_given_compile_it_decorates_a_function_that_builds_fusions():
    @LRUCache(compile=Executor)
    def chain(op, *, times):
        return Graph(*[op] * times)

    assert chain("add", times=0) is chain("mul", times=0)
    assert chain("add", times=2).graph == Graph("add", "add")
    assert chain.num_fusions() == 2


def test_threads_share_one_compile():
    meeting = threading.Barrier(4)
    plans = LRUCache(compile=Executor)

    def call(_):
        meeting.wait(60)
        return plans.cache_compile(Graph("a"))

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(call, range(4)))) == 1


def test_a_failed_compile_evicts_nothing():
    plans = LRUCache(1, compile=lambda n: [1 / n] if n >= 0 else plans.cache_compile(n))
    first = plans.cache_compile(1)
    with pytest.raises(ZeroDivisionError):
        plans.cache_compile(0)
    with pytest.raises(CycleError):
        plans.cache_compile(-1)
    assert plans.cache_compile(1) is first


def test_dropping_the_cache_frees_its_executors_at_once():
    plans = LRUCache(compile=Executor)
    executor = weakref.ref(plans.cache_compile(1))
    gc.disable()
    try:
        del plans
        assert executor() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: LRUCache(0), ValueError, "max_fusions must be at least 1"),
        (lambda: LRUCache("many"), TypeError, "max_fusions must be an integer"),
        (lambda: LRUCache(Executor), TypeError, r"@LRUCache\(\)"),
        (lambda: LRUCache(compile="nvcc"), TypeError, "compile= must be a function"),
        (lambda: LRUCache(compile=Executor)(Graph()), TypeError, "call cache_compile"),
        (lambda: LRUCache()(max)(1, 2), TypeError, "one argument, the fusion, not 2"),
        (lambda: LRUCache().cache_compile(1), TypeError, "no compile function"),
        (lambda: LRUCache(compile=Executor).cache_compile([]), TypeError, "'fusion'.*__hash__"),
    ],
)
def test_misuse_is_named(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()
