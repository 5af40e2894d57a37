"""The private parts that adapters share."""

import base64
import contextlib
import hashlib
import os
import sys
import threading
import warnings

import pytest

import hotstart
from hotstart.adapters.kit import probes
from hotstart.adapters.kit.compiler import compiler_identity, compiler_variables
from hotstart.adapters.kit.files import ensure_file
from hotstart.adapters.kit.given_warnings import recording
from hotstart.adapters.kit.leases import Leases
from hotstart.adapters.kit.libraries import library_digest
from hotstart.adapters.kit.probes import remember

KEY = hotstart.Key("kernel")


@pytest.fixture
def cache():
    return hotstart.Cache()


@pytest.fixture
def settled(monkeypatch):
    """Files count as old from the moment that they are written."""
    monkeypatch.setattr(probes, "_SETTLING_NS", -(10**9))


def rewrite(path, content):
    """Changes a file, but neither its size nor its modification time."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def write_program(path, content):
    if ensure_file(path, content):
        path.chmod(0o755)


def counter():
    numbers = iter(range(100))
    return lambda: b"%d" % next(numbers)


@pytest.mark.usefixtures("settled")
def test_a_probe_is_remembered_until_anything_below_its_paths_changes(cache, tmp_path):
    source = tmp_path / "package/inner/a.py"
    source.parent.mkdir(parents=True)
    source.write_bytes(b"a")
    (source.parent / "cycle").symlink_to("..")
    compute = counter()

    def probe(**fields):
        return remember(cache, "probe", [tmp_path / "package", tmp_path / "opt"], compute, **fields)

    assert probe() == probe() == b"0"
    ensure_file(source.parent / "__pycache__/a.pyc", b"")
    assert probe() == b"0"
    rewrite(source, b"b")
    assert probe() == probe() == b"1"
    (source.parent / "b.py").touch()
    assert probe() == b"2"
    (tmp_path / "opt").touch()
    assert probe() == b"3"
    assert probe(flag="-O2") == b"4"


def test_a_probe_of_a_file_that_changed_a_moment_ago_is_not_remembered(
    cache, tmp_path, monkeypatch
):
    monkeypatch.setattr(probes, "_SETTLING_NS", 3600 * 10**9)
    (tmp_path / "fresh").touch()
    compute = counter()

    assert [remember(cache, "probe", [tmp_path], compute) for _ in range(2)] == [b"0", b"1"]


@pytest.mark.usefixtures("settled")
def test_a_probe_is_neither_sent_to_a_remote_nor_taken_from_one(tmp_path):
    compute = counter()

    def probe(host, **settings):
        cache = hotstart.Cache(dir=tmp_path / host, **settings)
        return remember(cache, "probe", [__file__], compute)

    remote = tmp_path / "remote"
    remote.mkdir()
    assert [probe(host, remote=remote.as_uri()) for host in "aab"] == [b"0", b"0", b"1"]
    assert not [path for path in remote.rglob("*") if path.is_file()]


@pytest.mark.parametrize(("ctime", "elsewhere"), [(10**9, b"1"), (10**9 + 1, b"0")])
def test_a_probe_of_files_with_coarse_times_is_for_one_machine(
    cache, tmp_path, monkeypatch, ctime, elsewhere
):
    monkeypatch.setattr(probes, "_state", lambda _: [("/image/cc", 7, 100, 0, ctime)])
    monkeypatch.setattr(probes, "_BOOT_ID", tmp_path / "boot_id")
    compute = counter()

    def probe(machine):
        (tmp_path / "boot_id").write_text(machine)
        return remember(cache, "probe", [], compute)

    assert [probe("a"), probe("a"), probe("b")] == [b"0", b"0", elsewhere]


def test_a_probe_that_failed_is_tried_again(cache):
    answers = iter([b"", b"12.8", b"never asked"])

    found = [remember(cache, "probe", [], lambda: next(answers)) for _ in range(3)]

    assert found == [b"", b"12.8", b"12.8"]


def test_a_probe_runs_even_where_hits_are_required():
    assert remember(hotstart.Cache(require_hit=True), "probe", [], counter()) == b"0"


@pytest.mark.usefixtures("settled")
def test_a_compilers_identity_follows_its_version_and_not_its_place(cache, tmp_path, monkeypatch):
    def identity(directory, version):
        script = f'#!/bin/sh\necho "cc {version} $1"\necho "InstalledDir: $0"\n'
        write_program(tmp_path / directory / "cc", script.encode())
        monkeypatch.setenv("PATH", f"{tmp_path}/wrapper:{tmp_path / directory}")
        return hotstart.Key("kernel", compiler=compiler_identity(cache, "cc"))

    assert identity("here", 12) == identity("there", 12) != identity("there", 130)
    # A wrapper stays the same while the compiler behind it changes.
    wrapper = b'#!/bin/sh\nPATH=${PATH#*:} exec cc "$@"\n'
    write_program(tmp_path / "wrapper/cc", wrapper)
    assert identity("here", 12) != identity("here", 130)
    with pytest.raises(FileNotFoundError, match="absent"):
        compiler_identity(cache, "absent")


@pytest.mark.usefixtures("settled")
@pytest.mark.parametrize("part", ["cc1plus", "as", "ld"])
def test_a_compilers_identity_follows_the_programs_that_it_runs(cache, tmp_path, monkeypatch, part):
    def identity(content):
        write_program(tmp_path / "parts" / part, content)
        return hotstart.Key("kernel", compiler=compiler_identity(cache, "g++", language="c++"))

    monkeypatch.setenv("COMPILER_PATH", str(tmp_path / "parts"))
    assert identity(b"one build") == identity(b"one build") != identity(b"another build")


def test_a_compilers_variables_are_those_that_change_what_it_writes(monkeypatch):
    counted = [
        *("C_INCLUDE_PATH", "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"),
        *("COMPILER_PATH", "GCC_EXEC_PREFIX", "GNUTARGET", "LDEMULATION", "SOURCE_DATE_EPOCH"),
        *("CCC_OVERRIDE_OPTIONS", "CLANG_NO_DEFAULT_CONFIG", "NIX_CFLAGS_COMPILE", "NIX_LDFLAGS"),
    ]
    for name in [*counted, "LD_LIBRARY_PATH", "LD_PRELOAD", "NVCC_PREPEND_FLAGS", "EDITOR"]:
        monkeypatch.setenv(name, "/a:/b")

    assert compiler_variables("g++") == dict.fromkeys(counted, "/a:/b")


@pytest.mark.parametrize("damage", [b"", b"cod", b"c0de", b"code and more"])
def test_a_damaged_file_is_replaced_without_disturbing_its_readers(tmp_path, damage):
    path = tmp_path / "kernel.so"
    path.write_bytes(damage)

    with path.open("rb") as reader:
        assert ensure_file(path, memoryview(b"code"))
        assert reader.read() == damage

    assert not ensure_file(path, b"code")
    assert path.read_bytes() == b"code"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_cannot_be_written_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()

    with pytest.raises(IsADirectoryError):
        ensure_file(tmp_path / "taken", b"code")

    assert os.listdir(tmp_path) == ["taken"]


def test_a_lease_ends_with_its_scope(cache):
    leases = Leases()
    with leases.scope():
        assert leases.look_up(cache, KEY) is None
        with leases.scope():
            assert leases.look_up(cache, KEY) is None
        with pytest.raises(hotstart.CycleError):
            cache.claim(KEY)

    with cache.claim(KEY) as claim:
        assert claim.entry is None


def test_a_scope_belongs_to_its_thread_and_a_waiter_gets_the_holders_entry(cache):
    leases, seen = Leases(), []

    def wait():
        seen.append(bool(leases._scopes))
        with leases.scope():
            seen.append(leases.look_up(cache, KEY).text("code"))

    with leases.scope():
        assert leases.look_up(cache, KEY) is None
        waiter = threading.Thread(target=wait)
        waiter.start()
        leases.publish(cache, KEY, {"code": b"first"})
        waiter.join()

    assert seen == [False, "first"]
    assert cache.stats().compiles == 1


def test_outside_a_scope_a_lookup_takes_no_lease(cache):
    leases = Leases()

    assert leases.look_up(cache, KEY) is None
    with cache.claim(KEY) as claim:
        assert claim.entry is None
    leases.publish(cache, KEY, {"code": b"late"})

    assert leases.look_up(cache, KEY).text("code") == "late"


def test_a_librarys_recorded_digest_counts_only_while_the_file_is_untouched(cache, tmp_path):
    library = tmp_path / "toy_plugins/gpu/libtoy.so"
    ensure_file(library, b"old")
    record = tmp_path / "toy_gpu-1.0.dist-info/RECORD"
    ensure_file(record, b"a.py,sha256=other,3\r\ntoy_plugins/gpu/libtoy.so,sha256=recorded,3\r\n")
    assert library_digest(cache, str(library)) == "recorded"

    while library.stat().st_ctime_ns <= record.stat().st_ctime_ns:
        rewrite(library, b"new")

    digest = base64.urlsafe_b64encode(hashlib.sha256(b"new").digest())
    assert library_digest(cache, str(library)) == digest.decode().rstrip("=")


def test_compiles_that_overlap_as_in_a_pool_leave_warnings_working(recwarn):
    show, earlier = warnings.showwarning, contextlib.ExitStack()
    for _ in range(sys.getrecursionlimit()):
        later = contextlib.ExitStack()
        given = later.enter_context(recording())
        earlier.close()
        earlier = later

    with earlier:
        warnings.warn("during", stacklevel=1)
    warnings.warn("after", stacklevel=1)

    assert [each.args for each in given] == [("during",)]
    assert [str(each.message) for each in recwarn] == ["during", "after"]
    assert warnings.showwarning is show
