"""`jit_cache(persist=...)`. Decorating again, with a new Cache, stands for another process."""

import dataclasses
import enum
import functools
import gc
import json
import pickle
import shutil
import subprocess
import sys
import threading
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hotstart import Cache, CycleError, Entry, File, Files, LRUCache, MissError, jit_cache

Tile = namedtuple("Tile", "rows cols")


class Layout(enum.Enum):
    ROWS = object
    COLS = 2


class Access(enum.IntFlag):
    READ = 1
    WRITE = 2


class Name(str):
    pass


@dataclasses.dataclass(frozen=True)
class Config:
    warps: object


class Target:
    def __init__(self, arch):
        self.arch = arch

    def __hotstart_key__(self):
        return {"arch": self.arch, "features": ["a", "b"]}

    def build(self, rows):
        return f"{self.arch} {rows}"


@pytest.fixture
def afresh(tmp_path):
    def decorate(function, settings=None, **options):
        cache = Cache(dir=tmp_path / "cache", **settings or {})
        cached = jit_cache(function, persist=cache, **options)
        cached.cache = cache
        return cached

    return decorate


def echo(*, compile_args):
    return compile_args


@pytest.mark.parametrize(
    "result",
    [None, b"", b"\0\xff", bytearray(b"a"), memoryview(b"a"), "", "é\ud800\r\n", {}],
    ids=lambda result: type(result).__name__,
)
def test_a_result_comes_back_as_it_was_on_a_miss_and_on_a_hit(afresh, result):
    cold, warm = afresh(echo), afresh(echo)
    for returned in cold(compile_args=result), warm():
        assert (type(returned), returned) == (type(result), result)
    assert warm() is warm()
    assert (cold.cache_info(), warm.cache_info()) == ((0, 1, 1), (3, 0, 1))


@pytest.mark.parametrize("settings", [{}, {"disable": True}])
def test_a_map_of_files_keeps_its_order_and_types_and_outlives_its_sources(
    afresh, tmp_path, settings
):
    source = tmp_path / "kernel.so"
    files = {"z/meta.json": b"{}", "kernel.so": source, "result": File(source)}
    source.write_bytes(b"code")
    results = [afresh(echo, settings)(compile_args=files) for _ in range(2)]
    source.unlink()
    gc.collect()
    for result in results:
        assert (type(result), list(result)) == (dict, list(files))
        assert result["z/meta.json"] == b"{}"
        assert result["kernel.so"].read_bytes() == b"code"
        assert isinstance(result["result"], File)
        assert Path(result["result"].path).read_bytes() == b"code"


def test_a_discovered_input_is_checked_at_every_call(afresh, tmp_path):
    header = tmp_path / "kernel.h"
    build = afresh(lambda: Files({"out": header.read_bytes()}, depends_on=[header]))
    header.write_bytes(b"one")
    assert [(type(entry), entry.text("out")) for entry in (build(), build())] == [
        (Entry, "one")
    ] * 2
    header.write_bytes(b"two")
    assert build().text("out") == "two"
    assert build.cache_info() == (1, 2, 0)


@pytest.mark.parametrize("result", [1, [b""], Name("a"), {"a": "text"}, {1: b""}, Path("a")])
def test_any_other_result_needs_a_serializer(afresh, result):
    with pytest.raises(TypeError, match=r"echo\(\) returned .*serializer="):
        afresh(echo)(compile_args=result)
    afresh(echo, serializer=pickle)(compile_args=result)
    assert afresh(echo, serializer=pickle)() == result


def test_a_miss_returns_what_the_serializer_will_give_a_hit(afresh):
    assert afresh(echo, serializer=json)(compile_args=(1, 2)) == [1, 2]
    assert afresh(echo, serializer=json)() == [1, 2]
    assert afresh(echo, serializer=pickle)(compile_args="another key") == "another key"


class Driver:
    """A serializer whose state is no part of its key, as a driver's version might not be."""

    def __init__(self, version, accepts=None):
        self.version = version
        self.accepts = accepts or version

    def __hotstart_key__(self):
        return None

    def dumps(self, result):
        return f"{self.version} {result}"

    def loads(self, stored):
        version, result = stored.split()
        if version != self.accepts:
            raise RuntimeError("wrong driver")
        return result


@pytest.mark.parametrize("readonly", [False, True])
def test_an_entry_that_the_serializer_refuses_is_compiled_again(afresh, readonly):
    afresh(echo, serializer=Driver("1"))(compile_args="old")
    upgraded = afresh(echo, {"readonly": readonly}, serializer=Driver("2"))
    assert upgraded(compile_args="new") == "new"
    assert upgraded.cache_info() == (0, 1, 1)
    assert upgraded.cache.stats().rejections >= 1
    assert afresh(echo, serializer=Driver("1" if readonly else "2"))() == (
        "old" if readonly else "new"
    )


def test_a_serializer_that_refuses_its_own_output_costs_one_compile_a_call(afresh):
    build = afresh(echo, serializer=Driver("1", accepts="2"))
    assert build(compile_args="kernel") == "kernel"
    assert (build.cache.stats().rejections, build.cache.stats().compiles) == (1, 1)


def test_a_result_that_the_serializer_cannot_dump_is_still_returned(afresh, caplog):
    lock = threading.Lock()
    build = afresh(echo, serializer=pickle)
    assert build(compile_args=lock) is build() is lock
    assert "echo() is not stored: dumps raised TypeError" in caplog.text


def test_an_exception_stores_nothing(afresh):
    build = afresh(lambda *, compile_args: str(1 / compile_args))
    with pytest.raises(ZeroDivisionError):
        build(compile_args=0)
    assert build(compile_args=1) == "1.0"
    assert build.cache_info() == (0, 2, 1)


def test_clearing_leaves_the_stored_entry(afresh):
    build = afresh(echo)
    build(compile_args="first")
    build.cache_clear()
    assert build(compile_args="second") == "first"


def test_a_memo_that_only_compiles_fill_leaves_the_keys_as_they_were(afresh):
    @functools.cache
    def padded(rows):
        return rows + 8

    def build(rows):
        return str(padded(rows))

    first = afresh(build)
    assert [first(1), first(2)] == ["9", "10"]
    padded.cache_clear()
    second = afresh(build)
    assert (second(2), second.cache_info().misses) == ("10", 0)


def test_a_kept_result_that_cannot_be_described_is_named_and_nothing_is_stored(afresh, caplog):
    @functools.cache
    def rows():
        return (each for each in "ab")

    def build():
        return next(rows())

    rows()
    assert [afresh(build)(), afresh(build)()] == ["a", "b"]
    assert "rows has kept" in caplog.text


@pytest.mark.parametrize("wrap", [dict, Files])
def test_clearing_during_a_compile_frees_its_lease_and_stores_nothing(afresh, wrap):
    compiling, cleared = threading.Event(), threading.Event()

    def slowly():
        compiling.set()
        assert cleared.wait(60)
        return wrap({"out": b"old"})

    build = afresh(lambda *, compile_args: compile_args())
    with ThreadPoolExecutor(2) as pool:
        old = pool.submit(build, compile_args=slowly)
        try:
            assert compiling.wait(60)
            build.cache_clear()
            new = pool.submit(build, compile_args=lambda: wrap({"out": b"new"}))
            assert new.result(30)["out"] == b"new"
        finally:
            cleared.set()
    assert (type(old.result()), old.result()["out"]) == (type(new.result()), b"old")
    assert afresh(build.__wrapped__)()["out"] == b"new"
    assert (build.cache.stats().compiles, build.cache.stats().waits) == (1, 0)


@pytest.mark.parametrize(("room", "entries"), [(32, 0), (96, 1)], ids=["to store", "to read back"])
def test_a_result_reaches_its_caller_when_memory_is_short(run_python, room, entries):
    output = run_python(f"""
        import logging, resource, hotstart
        logging.getLogger("hotstart").addHandler(logging.NullHandler())
        cache = hotstart.Cache()

        def compile():
            result = bytes(64 << 20)
            with open("/proc/self/statm") as file:
                used = int(file.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + ({room} << 20), resource.RLIM_INFINITY))
            return result

        @hotstart.jit_cache(persist=cache)
        def build(*, compile_args):
            return compile_args()

        print(len(build(compile_args=compile)), cache.stats().rejections, cache.stats().compiles)
    """)
    assert output.split() == [str(64 << 20), "0", str(entries)]


def test_every_spelling_of_a_call_shares_one_entry(afresh):
    build = afresh(lambda name, stream=None, self=2, **more: name, ignore=["stream", "log"])
    build("k", a=1, b=2)
    build("k", [], 2, b=2, a=1, log=object())
    build(self=2, b=2, name="k", a=1, stream=object())
    assert build.cache_info() == (2, 1, 3)


def test_arguments_that_differ_in_any_way_have_their_own_entries(afresh):
    def values():
        plain = [1, 1.0, True, 0.0, -0.0, 1j, 2**70, "1", b"1", Name("1"), None, range(1)]
        classes = [Layout.ROWS, Layout.COLS, Access.READ, Access.READ | Access.WRITE, int, float]
        functions = [len, lambda: 1, lambda: 2, Target.build]
        for value in [*plain, *classes, *functions, Target("a"), Target("b")]:
            yield from [value, (value, 7), Tile(value, 7), frozenset([value, 7]), Config(value)]

    cold, warm = (afresh(lambda value, *, compile_args: str(compile_args)) for _ in range(2))
    stored = [cold(value, compile_args=index) for index, value in enumerate(values())]
    assert cold.cache_info().hits == 0
    assert [warm(value) for value in values()] == stored


def test_a_method_is_keyed_by_what_identifies_its_instance(afresh):
    build = afresh(Target.build)
    assert [build(Target(arch), 1) for arch in "aba"] == ["a 1", "b 1", "a 1"]
    assert build.cache_info().misses == 2


def test_a_file_argument_counts_by_its_content_at_every_call(afresh, tmp_path):
    path = tmp_path / "kernel.c"
    source = File(path)
    build = afresh(lambda sources: Path(sources[0].path).read_text())
    for text in ["one", "two", "one"]:
        path.write_text(text)
        assert build((source,)) == text
    assert build.cache_info() == (1, 2, 0)


def test_a_constant_counts_with_its_value_at_the_call(afresh):
    build = afresh(lambda: flags)
    flags = "-O1"
    assert build() == "-O1"
    flags = "-O2"
    build.cache_clear()
    assert build() == "-O2"


def test_the_compile_function_of_an_lru_cache_counts(afresh):
    def through(plans):
        return afresh(lambda: plans.cache_compile("graph"))()

    assert through(LRUCache(compile=lambda graph: "before")) == "before"
    assert through(LRUCache(compile=lambda graph: "after")) == "after"


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"target": object()}, r"'target'.* type object.*__hotstart_key__.*ignore="),
        ({"target": (Config(threading.Lock()),)}, r"'target'.* type _thread.lock"),
        ({"target": 1, "source": Path("k.c")}, r"'source'.*hotstart.File\(path\)"),
        ({"target": []}, r"'target'.*unhashable"),
    ],
)
def test_an_argument_that_cannot_go_into_the_key_is_named(afresh, kwargs, message):
    with pytest.raises(TypeError, match=message):
        afresh(lambda target, **more: b"")(**kwargs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"persist": "/scratch"}, "True, False or a hotstart.Cache"),
        ({"persist": True, "serializer": pickle.dumps}, "must have dumps and loads"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(TypeError, match=message):
        jit_cache(echo, **options)


def test_recursion_under_another_spelling_raises(afresh):
    build = afresh(lambda rows, *, compile_args=None: compile_args(rows=rows))
    with pytest.raises(CycleError):
        build(1, compile_args=build)


def test_functions_of_one_name_keep_their_places_in_a_map(afresh):
    class Passes:
        def __init__(self, **passes):
            self.passes = passes

        def __hotstart_key__(self):
            return self.passes

    one, two = (lambda: "1"), (lambda: "2")
    build = afresh(lambda given: given.passes["first"]())
    assert build(Passes(first=one, second=two)) == "1"
    assert build(Passes(second=one, first=two)) == "2"
    assert build(Passes(second=two, first=one)) == "1"
    assert build.cache_info().misses == 2


def test_require_hit_forbids_a_compile_however_many_entries_are_refused(afresh, monkeypatch):
    writer = afresh(echo, serializer=Driver("1"))
    strict = afresh(echo, {"require_hit": True}, serializer=Driver("2"))
    writer(compile_args="first")
    later = ["second", "third"]

    def reject_while_another_publishes(key, why):
        Cache.reject(strict.cache, key, why)
        if later:
            afresh(echo, serializer=Driver("1"))(compile_args=later.pop())

    monkeypatch.setattr(strict.cache, "reject", reject_while_another_publishes)
    with pytest.raises(MissError):
        strict(compile_args="forbidden")
    assert not later


def test_require_hit_forbids_a_compile(afresh):
    with pytest.raises(MissError):
        afresh(echo, {"require_hit": True})(compile_args=b"")


MAIN = """
import hotstart, tuning

@hotstart.jit_cache
def tile(rows):
    return tuning.tile(rows)

@hotstart.jit_cache(persist=True)
def build(rows, flags):
    return f"tile {tile(rows)}"

print(build(64, frozenset(["-g", "-O3", "-Wall"])), "compiles", build.cache_info().misses)
"""


def test_an_edit_recompiles_but_a_move_or_a_comment_does_not(tmp_path):
    def run(project):
        command = [sys.executable, "-B", project / "main.py"]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    project = tmp_path / "here"
    project.mkdir()
    tuning = "SPLIT = 2\ndef tile(rows):\n    return rows // SPLIT\n"
    (project / "main.py").write_text(MAIN)
    (project / "tuning.py").write_text(tuning)
    assert run(project) == "tile 32 compiles 1"

    project = shutil.move(project, tmp_path / "there")
    (project / "main.py").write_text("# A comment.\n" + MAIN)
    assert run(project) == "tile 32 compiles 0"

    (project / "tuning.py").write_text(tuning.replace("2", "4"))
    assert run(project) == "tile 16 compiles 1"
