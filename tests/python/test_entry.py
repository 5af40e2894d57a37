"""What goes into an entry, and what comes out."""

import array
import ctypes
import gc
import mmap
import os
import shutil
from collections.abc import Mapping
from datetime import timedelta

import pytest

import hotstart
from hotstart import File, Files, Key, UsageError

KEY = Key("entry")


@pytest.fixture
def stored(cache, cache_dir):
    """Stores files, and reads them back from disk."""

    def store(files):
        cache.put(KEY, files)
        return hotstart.Cache(dir=cache_dir).get(KEY)

    return store


def test_an_entry_is_a_read_only_mapping(stored):
    entry = stored({"b": b"two", "a": b""})
    assert isinstance(entry, Mapping)
    assert entry == dict(entry) == {"a": b"", "b": b"two"}
    assert (list(entry), len(entry), list(entry.values())) == (["a", "b"], 2, [b"", b"two"])
    assert [name in entry for name in ("a", "c", 1, None, "\ud800")] == [True] + 4 * [False]
    assert entry.get("c", 7) == 7
    assert repr(entry) == "<hotstart.Entry ['a', 'b']>"
    with pytest.raises(TypeError):
        entry["c"] = b""
    with pytest.raises(TypeError, match="read-only"):
        entry["b"][0] = 0


@pytest.mark.parametrize("method", ["__getitem__", "text", "path", "mode"])
def test_an_unknown_member_is_a_key_error(stored, method):
    with pytest.raises(KeyError, match="absent"):
        getattr(stored({"a": b""}), method)("absent")


def test_an_entry_without_members_is_still_a_hit(stored):
    entry = stored({})
    assert entry
    assert len(entry) == 0


def address(view):
    buffer = (ctypes.c_void_p * 16)()  # A Py_buffer, which starts with the address.
    assert ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(view), buffer, 0) == 0
    ctypes.pythonapi.PyBuffer_Release(buffer)
    return buffer[0]


@pytest.mark.parametrize("size", [100, 8 << 20])
def test_a_view_copies_nothing_and_outlives_everything(stored, cache_dir, size):
    content = os.urandom(size)
    entry = stored({"a": content})
    view, again = entry["a"], entry["a"]
    assert address(view) == address(again)
    del entry, again
    shutil.rmtree(cache_dir)
    gc.collect()
    assert bytes(view) == content


def test_every_bytes_like_object_is_content(stored):
    mapped = mmap.mmap(-1, 2)
    mapped.write(b"mm")
    members = {"bytearray": bytearray(b"ab"), "array": array.array("H", [1, 2]), "mmap": mapped}
    members["strided"] = memoryview(b"abcdef")[::2]
    assert stored(members) == {name: bytes(content) for name, content in members.items()}
    mapped.close()  # It would raise if the cache still held a view.


def test_an_entry_does_not_change_with_the_buffer_that_it_came_from(cache):
    content = bytearray(b"before")
    entry = cache.put(KEY, {"a": content})
    content[:] = b"after, and longer"
    assert entry["a"] == cache.get(KEY)["a"] == b"before"


def test_a_path_or_a_file_is_read_and_keeps_its_mode(stored, tmp_path):
    tool = tmp_path / "tool"
    tool.write_text("é")
    tool.chmod(0o755)
    entry = stored({"path": tool, "file": File(str(tool)), "bytes": b""})
    assert entry.text("path") == entry.text("file") == "é"
    assert [entry.mode(name) for name in ("path", "file", "bytes")] == [0o755, 0o755, 0o644]


@pytest.mark.parametrize("name", ["kernel.so", "../up", "x" * 300, "a b/é", os.fsdecode(b"\xff")])
def test_a_member_of_any_name_has_a_path_inside_the_cache(stored, cache_dir, name):
    entry = stored({name: b"content"})
    assert list(entry) == [name]
    assert entry.path(name).read_bytes() == b"content"
    assert entry.path(name).resolve().is_relative_to(cache_dir)


def test_text_that_is_not_utf8_is_an_error(stored):
    with pytest.raises(UnicodeDecodeError):
        stored({"a": b"\xff"}).text("a")


@pytest.mark.parametrize("time", [1.5, timedelta(milliseconds=1500)])
def test_a_stated_compile_time_is_kept(stored, time):
    assert stored(Files({}, compile_time=time)).compile_time == 1.5


def test_discovered_inputs_are_checked_below_the_callers_roots(cache, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    (old / "a.h").write_text("one")
    files = Files({"a": b""}, depends_on=[old / "a.h"], depends_on_absence=[str(old / "b.h")])
    cache.put(KEY, files, roots=[old])
    old.rename(new)
    assert cache.get(KEY, roots=iter([str(new)])) is not None
    (new / "b.h").touch()
    assert cache.get(KEY, roots=[new]) is None
    (new / "b.h").unlink()
    assert cache.get_or_compile(KEY, pytest.fail, roots=[new]) is not None
    (new / "a.h").write_text("two")
    assert cache.get(KEY, roots=[new]) is None
    assert cache.stats().stale == 2


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"out": "/tmp/out.so"}, r"'out' is a str.*text\.encode\(\).*hotstart\.File\(path\)"),
        ({"out": 3}, "'out' must be bytes-like.*not int"),
        ({"out": None}, "not NoneType"),
        ({"out": (ctypes.py_object * 1)(0)}, "addresses of objects"),
        ({b"out": b""}, "name must be a str"),
        (None, "must be a mapping.*not NoneType"),
        (b"content", "must be a mapping.*not bytes"),
    ],
)
def test_what_is_neither_content_nor_a_file_is_refused(cache, files, message):
    with pytest.raises(TypeError, match=message):
        cache.get_or_compile(KEY, lambda: files)
    assert cache.get(KEY) is None


def test_a_missing_output_is_an_error_that_names_it(cache, tmp_path):
    with pytest.raises(UsageError, match=r"absent\.so"):
        cache.put(KEY, {"a": tmp_path / "absent.so"})
    assert cache.get(KEY) is None


def test_one_path_is_not_taken_for_a_list_of_them(cache):
    with pytest.raises(TypeError, match=r"depends_on must be a list.*\['a\.h'\]"):
        Files({}, depends_on="a.h")
    with pytest.raises(TypeError, match="roots must be a list"):
        cache.get(KEY, roots="/src")
    with pytest.raises(UsageError, match="null character"):
        cache.get(KEY, roots=["a\0b"])
