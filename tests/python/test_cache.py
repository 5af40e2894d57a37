import logging
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

import hotstart
from hotstart import Cache, CycleError, Key, MissError, UsageError

KEY = Key("kernel")
FILES = {"a": b"made"}


def never():
    pytest.fail("it compiled")


def test_a_key_compiles_once_and_each_lookup_is_counted(cache, cache_dir):
    assert cache.get(KEY) is None
    assert cache.get_or_compile(KEY, lambda: FILES) == FILES
    assert cache.get_or_compile(KEY, never) == FILES
    assert Cache(dir=cache_dir).get(KEY) == FILES
    stats = cache.stats()
    assert isinstance(stats, hotstart.Stats)
    assert (stats.hits, stats.misses, stats.compiles, stats.entries) == (1, 2, 1, 1)


def test_the_time_of_a_wait_is_counted(cache):
    with cache.claim(KEY), ThreadPoolExecutor() as pool:
        pool.submit(cache.get_or_compile, KEY, lambda: FILES, max_wait=0.01).result()
    assert cache.stats().waits == 1
    assert cache.stats().seconds_waiting >= 0.01


def test_put_replaces_and_reject_drops(cache):
    cache.put(KEY, {"a": b"old"})
    cache.put(KEY, FILES)
    assert cache.get(KEY) == FILES
    cache.reject(KEY, "the loader refused \udcff")
    assert cache.get(KEY) is None
    assert cache.stats().rejections == 1


def test_a_compile_that_needs_an_argument_gets_scratch_space(cache):
    def compile(scratch):
        assert list(scratch.iterdir()) == []
        used.append(scratch)
        (scratch / "out").write_bytes(b"made")
        return {"a": scratch / "out"}

    used = []
    assert cache.get_or_compile(KEY, compile) == FILES
    assert not used[0].exists()


@pytest.mark.parametrize("compile", [lambda files=FILES: files, partial(dict, FILES), FILES.copy])
def test_a_compile_that_needs_no_argument_gets_none(cache, compile):
    assert cache.get_or_compile(KEY, compile) == FILES


@pytest.mark.parametrize("error", [TypeError("mine"), KeyboardInterrupt(), StopIteration()])
def test_an_exception_passes_through_unchanged_and_stores_nothing(cache, error):
    def compile():
        raise error

    with pytest.raises(type(error)) as caught:
        cache.get_or_compile(KEY, compile)
    assert caught.value is error
    assert error.__context__ is None
    assert cache.get_or_compile(KEY, lambda: FILES) == FILES


def test_threads_share_one_compile(cache):
    together = threading.Barrier(8)

    def ask(number):
        together.wait()
        return cache.get_or_compile(KEY, lambda: {"by": bytes([number])})["by"][0]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(ask, range(8)))) == 1
    assert (cache.stats().compiles, cache.stats().hits) == (1, 7)


def test_asking_for_a_key_inside_its_own_compile_is_an_error(cache):
    with pytest.raises(CycleError, match="kernel"):
        cache.get_or_compile(KEY, lambda: cache.get_or_compile(KEY, never))


def test_a_claim_is_published_once(cache):
    with cache.claim(KEY) as claim:
        assert claim.entry is None
        assert claim.miss_reason
        entry = claim.publish(FILES)
        assert (claim.entry is entry, claim.miss_reason) == (True, "")
        with pytest.raises(UsageError, match="already has an entry"):
            claim.publish(FILES)
    with cache.claim(KEY) as claim:
        assert claim.entry == FILES
    assert claim.entry == FILES


@pytest.mark.parametrize("ending", ["with", "release", "del"])
def test_a_claim_that_ends_without_publishing_passes_the_turn_on(cache, ending):
    claim = cache.claim(KEY)
    scratch = claim.scratch
    if ending == "with":
        with claim:
            pass
    elif ending == "release":
        claim.release()
    else:
        del claim
    assert not scratch.exists()
    assert cache.get_or_compile(KEY, lambda: FILES) == FILES


def test_a_released_claim_cannot_publish(cache):
    with cache.claim(KEY) as claim:
        pass
    with pytest.raises(UsageError, match="was released"):
        claim.publish(FILES)


def test_a_claim_outlives_its_cache_and_moves_between_threads(cache_dir):
    claim = Cache(dir=cache_dir).claim(KEY)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(claim.publish, FILES).result() == FILES
    assert Cache(dir=cache_dir).get(KEY) == FILES


@pytest.mark.parametrize("max_wait", [0, 0.0001, "10ms", timedelta(milliseconds=10)])
def test_after_max_wait_a_caller_compiles_too(cache, max_wait):
    with cache.claim(KEY), ThreadPoolExecutor(1) as pool:
        other = pool.submit(cache.get_or_compile, KEY, lambda: FILES, max_wait=max_wait)
        assert other.result(timeout=60) == FILES


def test_require_hit_makes_a_miss_an_error(cache_dir):
    with pytest.raises(MissError, match="kernel"):
        Cache(dir=cache_dir, require_hit=True).get_or_compile(KEY, never)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_size": 10**9, "max_entries": 1000, "memory_size": 1e6},
        {"max_size": "1.5GiB", "lease": "5s", "shared": "off", "log": "error"},
        {"lease": 2.5, "max_wait": math.inf, "log": logging.INFO, "readonly": False, "remote": []},
        {"max_wait": timedelta.max, "disable": 0, "salt": None},
    ],
)
def test_settings_are_text_or_natural_values(cache_dir, settings):
    Cache(dir=cache_dir, **settings).put(KEY, FILES)
    assert Cache(dir=bytes(cache_dir)).get(KEY) == FILES


def test_an_argument_beats_a_variable_unless_it_is_none(cache_dir, monkeypatch):
    Cache(dir=cache_dir, salt="a").put(KEY, FILES)
    monkeypatch.setenv("HOTSTART_SALT", "a")
    assert Cache(dir=cache_dir, salt=None).get(KEY) == FILES
    assert Cache(dir=cache_dir, salt="b").get(KEY) is None


def test_the_default_directory_is_in_the_home(home):
    Cache().put(KEY, FILES)
    assert Cache(dir=home / ".cache/hotstart").get(KEY) == FILES


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"max_sise": 1}, UsageError, "max_sise.*max_size"),
        ({"max_size": "lots"}, UsageError, "lots.*max_size"),
        ({"max_size": -1}, UsageError, "max_size"),
        ({"max_size": True}, TypeError, "max_size must be a number or text"),
        ({"max_wait": -1}, UsageError, "max_wait"),
        ({"lease": math.nan}, UsageError, "lease"),
        ({"dir": 3}, TypeError, "dir must be a path"),
        ({"dir": "a\0b"}, UsageError, "dir"),
        ({"readonly": []}, TypeError, "readonly must be True or False"),
        ({"salt": b"x"}, TypeError, "salt must be text"),
        ({"remote": Path("/mnt")}, TypeError, "remote must be text"),
    ],
)
def test_a_bad_setting_is_an_error_that_names_it(settings, error, message):
    with pytest.raises(error, match=message):
        Cache(**settings)


def test_bad_arguments_are_errors_even_on_a_hit(cache):
    cache.put(KEY, FILES)
    with pytest.raises(TypeError, match=r"must be a hotstart\.Key, not str"):
        cache.get("kernel")
    with pytest.raises(TypeError, match="compile must be a function"):
        cache.get_or_compile(KEY, FILES)
    with pytest.raises(UsageError, match=r"soon.*max_wait"):
        cache.get_or_start(KEY, never, max_wait="soon")


def test_a_fault_of_the_cache_is_a_warning_in_the_log(tmp_path, caplog):
    (tmp_path / "100%s").touch()
    assert Cache(dir=tmp_path / "100%s/\udcff").get_or_compile(KEY, lambda: FILES) == FILES
    record = caplog.records[0]
    assert (record.name, record.levelno) == ("hotstart", logging.WARNING)
    assert "100%s" in record.getMessage()


def test_what_a_terminal_would_act_on_is_escaped_in_warnings_and_errors(cache_dir, caplog):
    from hotstart._log import log

    cache = hotstart.Cache(dir=cache_dir, require_hit=True)
    key = hotstart.Key("a\x1b[2J\nb")

    cache.reject(key, "why")
    log.warning("the kernel %s stays", key.name)
    with pytest.raises(hotstart.MissError) as miss:
        cache.get_or_compile(key, dict)
    with pytest.raises(TypeError) as refusal:
        hotstart.Key("k", **{key.name: object()})

    texts = [*caplog.messages, str(miss.value), str(refusal.value)]
    assert [r"a\x1b[2J\x0ab" in text and "\x1b" not in text for text in texts] == [True] * 4
