"""Which calls of a decorated function are the same call."""

import ctypes
import dataclasses
import enum
import itertools
import random
from collections import namedtuple

import pytest

from hotstart import UsageError, jit_cache

Tile = namedtuple("Tile", "rows cols")
Grid = namedtuple("Grid", "rows cols")


class Level(enum.IntEnum):
    ONE = 1


@dataclasses.dataclass(frozen=True)
class Config:
    value: object
    note: object = dataclasses.field(default=None, compare=False)


class Labelled(tuple):
    """A tuple with an equality of its own."""

    def __new__(cls, items, label=""):
        self = super().__new__(cls, items)
        self.label = label
        return self

    def __eq__(self, other):
        return tuple(self) == tuple(other) and self.label == getattr(other, "label", None)

    __hash__ = tuple.__hash__


@pytest.fixture
def build():
    return jit_cache(lambda *args, **kwargs: object(), maxsize=None)


def leaves():
    """Values that must all differ, as new objects wherever Python makes new ones."""
    numbers = [int(text) for text in ["0", "1", "-1", "-2", "1000", "9" * 12, "9" * 30]]
    numbers += [float(text) for text in ["0", "-0", "1", "inf"]]
    numbers += [complex(text) for text in ["0", "-0", "-0j", "1"]]
    texts = ["".join(["a", "b"]), bytes([97, 98]), "", b""]
    return [*numbers, *texts, True, False, None, Level.ONE, int, (), frozenset()]


CONTAINERS = {
    "tuple": lambda value: (7, value),
    "tile": lambda value: Tile(7, value),
    "grid": lambda value: Grid(7, value),
    "frozenset": lambda value: frozenset([7, value]),
    "dataclass": Config,
    "own equality": lambda value: Labelled([7, value]),
}


def test_types_and_signs_count_at_every_depth(build):
    def values():
        for depth in range(3):
            for containers in itertools.product(CONTAINERS.values(), repeat=depth):
                for value in leaves():
                    for container in containers:
                        value = container(value)
                    yield value

    first = [build(value) for value in values()]
    assert build.cache_info().hits == 0
    assert [build(value) for value in values()] == first


@pytest.mark.parametrize("name", ["tuple", "tile", "frozenset"])
@pytest.mark.parametrize("number", [float, complex])
def test_nan_is_the_same_as_nan(build, name, number):
    assert build(number("nan")) is build(number("nan"))
    assert build(CONTAINERS[name](number("nan"))) is build(CONTAINERS[name](number("nan")))


def test_a_frozensets_members_are_matched_one_to_one(build):
    assert build(frozenset([1, 2.0])) is not build(frozenset([1.0, 2]))
    assert build(frozenset([0, 8, 16])) is build(frozenset([16, 8, 0]))


def test_an_objects_own_equality_is_respected(build):
    assert build(Labelled([1], "a")) is not build(Labelled([1], "b"))
    assert build(Config(1, note=1)) is build(Config(1, note=[2.0]))


def test_a_scalar_that_shows_its_bytes_keeps_its_sign(build):
    class Half(ctypes.c_float):
        def __eq__(self, other):
            return self.value == other.value

        def __hash__(self):
            return hash(self.value)

    assert build(Half(0.0)) is build(Half(0.0)) is not build(Half(-0.0))


def test_positions_and_keywords_never_collide(build):
    build(("a", 1))
    build("a", 1)
    build(a=1)
    build(1)
    build((1,))
    build(a=1, b=2)
    build(a=2, b=1)
    build(("a", 1), b=2)
    build()
    assert build.cache_info() == (0, 9, 9)


def test_calls_agree_with_a_model_whatever_the_order_of_keywords(build):
    chance = random.Random(5)
    model = {}
    for _ in range(4000):
        args = chance.choices([0, 1, 1.0], k=chance.randrange(3))
        # Joined names are not interned, as the keys of a dict made at run time are not.
        names = chance.sample(["aa", "bb", "cc", "compile_args"], chance.randrange(5))
        kwargs = {"".join(list(name)): chance.choice([0, 1, True]) for name in names}
        counted = sorted(item for item in kwargs.items() if item[0] != "compile_args")
        result = build(*args, **kwargs)
        assert model.setdefault(repr((args, counted)), result) is result
    assert build.cache_info().misses == len(model)


@pytest.mark.parametrize(
    ("args", "kwargs", "parameter"),
    [
        ([1, [2]], {}, "shape"),
        ([1], {"shape": (2, {})}, "shape"),
        ([1, 2, 3, set()], {}, r"more\[1\]"),
        ([1, 2], {"extra": Config([])}, "extra"),
    ],
)
def test_an_unhashable_argument_is_named_with_the_way_out(args, kwargs, parameter):
    @jit_cache
    def kernel(rows, shape, *more, **options):
        pass

    with pytest.raises(TypeError, match=rf"kernel\(\): argument '{parameter}'.*unhash.*ignore="):
        kernel(*args, **kwargs)
    assert kernel.cache_info() == (0, 0, 0)


@pytest.mark.parametrize("name", ["tuple", "frozenset"])
def test_deep_nesting_works_up_to_a_limit_and_is_then_an_error(build, name):
    def nested(depth):
        value = 1
        for _ in range(depth):
            value = CONTAINERS[name](value)
        return value

    assert build(nested(200)) is build(nested(200))
    with pytest.raises(RecursionError, match="more than 200 levels"):
        build(nested(20_000))


class Hooked:
    """All hash alike, and run `hook` whenever they are compared."""

    def __init__(self, value, hook=lambda: None):
        self.value = value
        self.hook = hook

    def __hash__(self):
        return 1

    def __eq__(self, other):
        other.hook()
        return self.value == other.value


@pytest.mark.parametrize("method", ["__hash__", "__eq__"])
def test_an_error_in_hash_or_eq_passes_through(build, method):
    class Faulty(Hooked):
        pass

    first = build(Faulty(1))
    setattr(Faulty, method, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        build(Faulty(1))
    delattr(Faulty, method)
    assert build(Faulty(1)) is first


def test_eq_may_clear_the_cache(build):
    first = build(Hooked(1), Hooked(2))
    second = build(Hooked(1, build.cache_clear), Hooked(2))
    assert second is not first
    assert build.cache_info() == (0, 1, 1)
    assert build(Hooked(1), Hooked(2)) is second


def test_eq_may_grow_the_cache_each_time_that_it_runs(build):
    results = [build(Hooked(value)) for value in range(4)]
    fresh = itertools.count()

    def grow():
        for _ in range(100):
            build(next(fresh))

    assert build(Hooked(3, grow)) is results[3]


def test_eq_may_add_the_very_key_that_is_sought(build):
    build(Hooked(1))
    inner = []
    assert build(Hooked(2, lambda: inner.append(build(Hooked(2))))) is inner[0]
    assert build.cache_info().misses == 2


def test_eq_may_evict_the_entry_that_is_being_compared():
    build = jit_cache(lambda key: object(), maxsize=1)
    first = build(Hooked(1))
    assert build(Hooked(1, lambda: build("other"))) is not first
    assert build.cache_info() == (0, 3, 1)


@pytest.mark.parametrize("release", ["evict", "clear"])
@pytest.mark.parametrize("action", ["call", "clear"])
def test_a_destructor_may_use_the_cache(release, action):
    seen = []

    class Module:
        def __del__(self):
            seen.append(build("new") if action == "call" else build.cache_clear())

    build = jit_cache(lambda key: Module() if key == "old" else key, maxsize=1)
    build("old")
    if release == "clear":
        build.cache_clear()
    assert build("new") == "new"
    assert seen == ["new" if action == "call" else None]
    assert build("new") == "new"
    assert build.cache_info().currsize == 1


@pytest.mark.parametrize("persist", [False, True])
def test_an_argument_that_doubles_fifty_times_is_refused(persist):
    function = jit_cache(persist=persist)(lambda value: 1)
    value = 1
    for _ in range(50):
        value = (value, value)

    with pytest.raises(UsageError, match="more than 4,194,304 parts"):
        function(value)
