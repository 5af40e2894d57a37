"""The decorator as a function: its options, counts, binding and lifetime."""

import copy
import functools
import gc
import inspect
import pickle
import random
import subprocess
import sys
import weakref
from collections import OrderedDict

import pytest

from hotstart import jit_cache


class Thing:
    """Hashed by identity, and weakly referable."""


@jit_cache
def documented(rows: int, dtype="f32", *, compile_args=None) -> str:
    """Builds a kernel."""
    return f"{rows}x{dtype}"


class Compiler:
    @jit_cache
    def build(self, rows):
        return Thing()


def test_a_second_call_returns_the_same_object():
    build = jit_cache(lambda rows: Thing())
    first = build(1)
    assert build(1) is first
    assert build(2) is not first
    info = build.cache_info()
    assert info == (1, 2, 2)
    assert info._asdict() == {"hits": 1, "misses": 2, "currsize": 2}


def test_none_is_a_result():
    build = jit_cache(lambda: None)
    assert (build(), build()) == (None, None)
    assert build.cache_info() == (1, 1, 1)


@pytest.mark.parametrize("error", [ValueError("no"), TypeError("no"), KeyboardInterrupt()])
def test_an_exception_passes_through_and_leaves_nothing(error):
    @jit_cache
    def build(rows):
        raise error

    for _ in range(2):
        with pytest.raises(type(error)) as caught:
            build(1)
        assert caught.value is error
        assert caught.traceback[-1].name == "build"
    assert build.cache_info() == (0, 2, 0)


def test_clearing_zeroes_entries_and_counts():
    build = jit_cache(lambda rows: Thing())
    first = build(1)
    build(1)
    build.cache_clear()
    assert build.cache_info() == (0, 0, 0)
    assert build(1) is not first


def test_compile_args_is_passed_on_only_when_given_and_when_compiling():
    calls = []
    build = jit_cache(lambda *args, **kwargs: calls.append((args, kwargs)))
    build(1, compile_args=None, b=2)
    build(1, b=2, compile_args=["unhashable"])
    build(1, b=2)
    build(2)
    assert calls == [((1,), {"compile_args": None, "b": 2}), ((2,), {})]


def test_ignored_arguments_are_not_kept_alive():
    build = jit_cache(lambda rows, stream, *, compile_args: rows, ignore="stream")
    things = [Thing(), Thing()]
    alive = weakref.WeakSet(things)
    build(1, things[0], compile_args=things[1])
    things.clear()
    assert not alive


@pytest.mark.parametrize("kind", [lambda f: f, functools.partial], ids=["function", "partial"])
def test_an_ignored_parameter_may_come_by_position_or_keyword(kind):
    build = jit_cache(ignore=["stream"])(kind(lambda rows, stream=None, cols=0: Thing()))
    first = build(1)
    assert build(1, ["a"]) is first
    assert build(1, stream=["b"]) is first
    assert build(1, [], 2) is build(1, {}, 2) is not first
    assert build(1, [], 3) is not build(1, [], 2)


def test_positions_are_not_taken_from_behind_a_wrapper_that_shifts_them():
    def inner(context, stream, rows):
        return rows

    wrapper = functools.wraps(inner)(lambda *args, **kwargs: inner("context", *args, **kwargs))
    build = jit_cache(wrapper, ignore="stream")
    assert (build("stream", 1), build("stream", 2)) == (1, 2)


@pytest.mark.parametrize("maxsize", [0, 1, 5, 100, None])
def test_eviction_agrees_with_a_model_of_lru(maxsize):
    build = jit_cache(maxsize=maxsize)(lambda key: Thing())
    model = OrderedDict()
    hits = 0
    for key in random.Random(3).choices(range(150), k=3000):
        result = build(key)
        if key in model:
            hits += 1
            assert result is model.pop(key)
        model[key] = result
        if maxsize is not None and len(model) > maxsize:
            model.popitem(last=False)
    assert build.cache_info() == (hits, 3000 - hits, len(model))


def test_the_default_size_is_16384():
    build = jit_cache(lambda key: key)
    for key in range(16390):
        build(key)
    assert build.cache_info().currsize == 16384


def test_the_instance_is_part_of_the_key_and_the_counts_cover_all():
    Compiler.build.cache_clear()
    one, other = Compiler(), Compiler()
    bound = one.build
    assert one.build(1) is bound(1) is Compiler.build(one, 1)
    assert other.build(1) is not one.build(1)
    assert Compiler.build.cache_info() == one.build.cache_info() == (3, 2, 2)
    assert list(inspect.signature(bound).parameters) == ["rows"]


def test_class_and_static_methods_may_be_outside_or_inside():
    class Base:
        class_outside = classmethod(jit_cache(lambda cls, rows: (cls, rows)))
        class_inside = jit_cache(classmethod(lambda cls, rows: (cls, rows)))
        static_outside = staticmethod(jit_cache(lambda rows: rows))
        static_inside = jit_cache(staticmethod(lambda rows: rows))

    class Derived(Base):
        pass

    for owner, cls in [(Base, Base), (Base(), Base), (Derived(), Derived)]:
        assert owner.class_outside(1) == owner.class_inside(1) == (cls, 1)
        assert owner.static_outside(1) == owner.static_inside(1) == 1
    assert Base.class_outside.cache_info() == Base.class_inside.cache_info() == (1, 2, 2)
    assert Base.static_outside.cache_info() == Base.static_inside.cache_info() == (2, 1, 1)


def test_it_keeps_the_name_docstring_and_signature():
    assert (documented.__name__, documented.__module__) == ("documented", __name__)
    assert documented.__doc__ == "Builds a kernel."
    assert Compiler.build.__qualname__ == "Compiler.build"
    assert str(inspect.signature(documented)) == (
        "(rows: int, dtype='f32', *, compile_args=None) -> str"
    )
    assert inspect.get_annotations(documented) == {"rows": int, "return": str}
    assert "documented" in repr(documented)


def test_attributes_are_copied_but_hide_no_method():
    def function():
        pass

    function.tag = "kept"
    function.cache_info = "of some inner cache"
    cached = jit_cache(function)
    assert (cached.tag, cached.cache_info()) == ("kept", (0, 0, 0))


def test_any_callable_may_be_cached():
    assert jit_cache(max)(1, 2) == 2
    assert jit_cache(Thing).__name__ == "Thing"
    partial = jit_cache(functools.partial(pow, 2))
    assert copy.deepcopy(partial)(3) == 8


@pytest.mark.parametrize("function", [documented, Compiler.build])
def test_it_pickles_by_name_and_copies_as_itself(function):
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert pickle.loads(pickle.dumps(function, protocol)) is function
    assert copy.copy(function) is copy.deepcopy(function) is function


@pytest.mark.parametrize("through", ["result", "argument", "keyword", "attribute", "closure"])
def test_a_cycle_is_collected(through):
    def make():
        box = []
        build = jit_cache(lambda *args, compile_args=None, **kwargs: (len(box), compile_args))
        if through == "result":
            build(compile_args=build)
        elif through == "argument":
            build((build,))
        elif through == "keyword":
            build(itself=build)
        elif through == "attribute":
            build.itself = build
        else:
            box.append(build)
        return id(build), weakref.ref(build)

    address, reference = make()
    gc.collect()
    assert reference() is None
    # The collector clears weak references even to what it then fails to free.
    assert not any(id(o) == address and type(o) is type(documented) for o in gc.get_objects())


def test_keys_and_results_are_released_on_eviction_clearing_and_deletion():
    build = jit_cache(lambda key, *, word: Thing(), maxsize=1)
    alive = weakref.WeakSet()

    def fill(function):
        key, word = Thing(), Thing()
        alive.update([key, word, function(key, word=word)])

    fill(build)
    fill(build)
    assert len(alive) == 3
    build.cache_clear()
    assert not alive
    fill(build)
    del build
    assert not alive


def generator():
    yield


async def coroutine():
    pass


async def async_generator():
    yield


@pytest.mark.parametrize("function", [generator, coroutine, async_generator])
def test_what_can_be_used_only_once_is_refused(function):
    with pytest.raises(TypeError, match=f"{function.__name__}.* only once"):
        jit_cache(function)
    disguised = jit_cache(lambda: function())
    with pytest.raises(TypeError, match="only once"):
        disguised()
    assert disguised.cache_info().currsize == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"maxsize": -1}, ValueError, "maxsize must be at least 0"),
        ({"maxsize": "big"}, TypeError, "maxsize must be an integer"),
        ({"maxsize": True}, TypeError, "maxsize must be an integer"),
        ({"ignore": "straem"}, TypeError, "'straem'.* It has: rows, stream"),
        ({"ignore": "rest"}, TypeError, "'rest', which is not a named parameter"),
        ({"ignore": [1]}, TypeError, "names of parameters, not 1"),
        ({"ignore": None}, TypeError, "names of parameters, not None"),
        ({"serializer": pickle}, TypeError, "add persist=True"),
    ],
)
def test_a_bad_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        jit_cache(**options)(lambda rows, stream, *rest: None)


@pytest.mark.parametrize("size", [128, None])
def test_a_size_given_by_position_shows_the_right_spelling(size):
    with pytest.raises(TypeError, match=r"jit_cache\(maxsize=128\)"):
        jit_cache(size)


def test_importing_and_a_first_hit_load_no_other_package():
    script = """
import sys
before = {*sys.modules, *sys.builtin_module_names, "__future__"}
import hotstart
build = hotstart.jit_cache(maxsize=8, ignore="b")(lambda a, b: a)
build(1, 2), build(1, 2)
print(sorted(name for name in set(sys.modules) - before if not name.startswith("hotstart")))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert output.stdout == b"[]\n"
