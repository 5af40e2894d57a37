"""Hits that are compiled as well, and compared."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from hotstart import Cache, Files, Key, MissError, UsageError, jit_cache
from hotstart.adapters.kit.audits import same_binary

KEY = Key("kernel")


@pytest.fixture(autouse=True)
def stored(home: Path, cache_dir: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HOTSTART_DIR", str(cache_dir))
    Cache().put(KEY, Files({"out": b"old", "log": b"1 s"}, compile_time=5))


def result(out: bytes = b"old", log: bytes = b"1 s", **options: Any) -> Files:
    return Files({"out": out, "log": log}, **options)


def audit(cache: Cache, files: Any, **options: Any) -> str:
    return cache.get_or_compile(KEY, lambda: files, **options).text("out")


def counts(cache: Cache) -> tuple[int, int]:
    return cache.stats().audits, cache.stats().mismatches


def stored_text(**settings: Any) -> str | None:
    entry = Cache(**settings).get(KEY)
    return entry and entry.text("out")


def cli(*words: str, **variables: str) -> str:
    return subprocess.check_output(["hotstart", *words], env=os.environ | variables, text=True)


@pytest.mark.parametrize(
    ("share", "least", "most"), [(None, 0, 0), (0.25, 150, 350), (1, 1000, 1000)]
)
def test_that_share_of_hits_is_compiled_too(share: float | None, least: int, most: int) -> None:
    cache, compiles = Cache(audit=share), []
    for _ in range(1000):
        cache.get_or_compile(KEY, lambda: compiles.append(1) or result())
    stats = cache.stats()
    assert least <= len(compiles) <= most
    assert (stats.hits, stats.misses, stats.compiles) == (1000, 0, 0)
    assert counts(cache) == (len(compiles), 0)
    assert stats.seconds_saved == 5 * (1000 - len(compiles))


@pytest.mark.parametrize("share", [-0.1, 1.5, "nan", "often", "5%"])
def test_a_share_is_from_0_to_1(share: Any) -> None:
    with pytest.raises(UsageError, match="from 0 to 1"):
        Cache(audit=share)


def test_a_difference_gives_the_fresh_result_and_shows(caplog: pytest.LogCaptureFixture) -> None:
    cache = Cache(audit=1)
    assert audit(cache, result(b"new")) == stored_text() == "new"

    words = "an audit's compile gave another 'out'"
    assert counts(cache) == (1, 1)
    assert words in caplog.text
    assert words in cache.why(KEY)
    assert words in cli("why")
    stats = json.loads(cli("stats", "--json"))
    assert (stats["audits"], stats["mismatches"], stats["misses"]) == (1, 1, 0)
    assert 'hotstart_mismatches_total{adapter="other"} 1' in cli("stats", "--prometheus")


@pytest.mark.parametrize(
    ("more", "words"), [({}, "no 'log'"), ({"log": b"1 s", "map": b""}, "an extra 'map'")]
)
def test_so_does_a_member_that_only_one_has(more: dict[str, bytes], words: str) -> None:
    cache = Cache(audit=1)
    audit(cache, {"out": b"old", **more})
    assert words in cache.why(KEY)


def test_a_remotes_entry_is_rejected_on_this_host_alone(tmp_path: Path) -> None:
    (tmp_path / "remote").mkdir()
    a, b, c = ({"dir": tmp_path / n, "remote": (tmp_path / "remote").as_uri()} for n in "abc")
    Cache(**a).put(KEY, result())

    assert audit(Cache(**b, audit=1), result(b"new")) == stored_text(**b) == "new"
    assert stored_text(**c) == "old"
    cli("rm", KEY.hex(), HOTSTART_DIR=str(b["dir"]))
    assert stored_text(**b) is None


def test_only_the_variant_that_differs_is_replaced() -> None:
    cache = Cache(audit=1)
    for tile in "12":
        cache.put(KEY, result(depends_on_values={"tile": tile}))
    audit(cache, result(b"new", depends_on_values={"tile": "1"}), values={"tile": "1"})
    assert [Cache().get(KEY, values={"tile": n}).text("out") for n in "12"] == ["new", "old"]


def test_the_compile_says_what_counts() -> None:
    cache, asked = Cache(audit=1), []

    def same(name: str, stored: bytes, fresh: bytes) -> bool:
        asked.append((name, stored, fresh))
        return name == "log"

    audit(cache, result(log=b"2 s", compare_with=same))
    assert (asked, counts(cache)) == ([("log", b"1 s", b"2 s")], (1, 0))
    assert Cache().get(KEY).text("log") == "1 s"
    audit(cache, result(b"new", b"2 s", compare_with=same))
    assert counts(cache) == (2, 1)


def test_a_compile_or_a_comparison_that_raises_leaves_the_entry() -> None:
    cache = Cache(audit=1)
    for compile in (lambda: 1 / 0, lambda: result(b"new", compare_with=lambda *_: 1 / 0)):
        with pytest.raises(ZeroDivisionError):
            cache.get_or_compile(KEY, compile)
    assert (stored_text(), counts(cache)) == ("old", (0, 0))


def test_an_input_that_changes_meanwhile_gives_no_verdict(tmp_path: Path) -> None:
    cache = Cache(audit=1)
    with cache.claim(KEY) as claim:
        (tmp_path / "header").write_text("edited")
        assert claim.publish(result(b"new", depends_on=[tmp_path / "header"])).text("out") == "new"
    assert (stored_text(), counts(cache)) == ("old", (0, 0))


def test_nobody_waits_for_an_audit() -> None:
    cache = Cache(audit=1)
    with cache.claim(KEY) as first, cache.claim(KEY) as second:
        assert (first.is_audit, first.entry, second.is_audit) == (True, None, True)
        assert "audited" in first.miss_reason
    with cache.claim(Key("absent")) as miss:
        assert not miss.is_audit


def test_a_call_may_choose_and_one_that_may_need_other_ranks_is_never_audited() -> None:
    assert audit(Cache(audit=1), result(b"new"), max_wait=0) == "old"
    assert audit(Cache(), result(b"new"), max_wait=0, audit=True) == "old"
    assert audit(Cache(audit=1), result(b"new"), audit=False) == "old"
    assert audit(Cache(), result(b"new"), audit=True) == "new"
    assert audit(Cache(audit=1, max_wait=0), result(b"newer")) == "newer"


def test_a_compile_in_the_background_is_audited() -> None:
    assert Cache(audit=1).get_or_start(KEY, lambda: result(b"new")).result().text("out") == "new"


def test_neither_an_audit_nor_what_it_compiles_on_its_way_is_refused_by_require_hit() -> None:
    cache = Cache(audit=1, require_hit=True)
    entry = cache.get_or_compile(
        KEY, lambda: result(cache.get_or_compile(Key("part"), lambda: result(b"new"))["out"])
    )
    assert entry.text("out") == "new"
    with pytest.raises(MissError):
        cache.claim(Key("absent"))


def test_a_persistent_function_is_audited() -> None:
    class Answers:
        def __init__(self, answers: Iterator[str]) -> None:
            self.answers = answers

        def __hotstart_key__(self) -> str:
            return "left out"

    cache, answers = Cache(audit=1), Answers(iter("aab"))

    def build(source: Answers) -> str:
        return next(source.answers)

    assert [jit_cache(persist=cache)(build)(answers) for _ in range(3)] == ["a", "a", "b"]
    assert counts(cache) == (2, 1)


def test_what_a_serializer_loads_as_equal_is_no_difference() -> None:
    class Spaced:
        def __init__(self) -> None:
            self.texts = iter(["[1]", "[ 1 ]", "[2]"])
            self.loads = json.loads

        def dumps(self, result: object) -> str:
            return next(self.texts)

        def __hotstart_key__(self) -> str:
            return "spaced"

    cache, serializer = Cache(audit=1), Spaced()
    for expected in [(0, 0), (1, 0), (2, 1)]:
        jit_cache(persist=cache, serializer=serializer)(lambda: 1)()
        assert counts(cache) == expected


def test_binaries_are_the_same_but_for_where_they_were_built(tmp_path: Path) -> None:
    def build(folder: str, body: str) -> bytes:
        source = tmp_path / folder / "a.c"
        source.parent.mkdir(exist_ok=True)
        source.write_text(f"const char *f(int x) {{ {body}; }}")
        subprocess.run(["gcc", "-g", "-shared", "-o", tmp_path / "a.so", source], check=True)
        return (tmp_path / "a.so").read_bytes()

    for result in ("0", "__FILE__"):
        body = f'return x > 1 ? "there are too many" : {result}'
        first = build("a", body)
        assert same_binary("", first, build("further_away" * 9, body))
        assert not same_binary("", first, build("a", body.replace("1", "2")))
        assert not same_binary("", first, build("b", body.replace("many", "few")))
        assert not same_binary("", first[:100], first)


def test_exec_is_audited(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("a.c").write_text("int f(void) { return 1; }")
    for command in (["gcc", "-c", "a.c"], ["sh", "-c", "echo $$"]):
        first = cli("exec", "--", *command)
        audited = cli("exec", "--", *command, HOTSTART_AUDIT="1")
        assert (audited == first) == (command[0] == "gcc")
    stats = json.loads(cli("stats", "--json"))
    assert (stats["audits"], stats["mismatches"]) == (2, 1)
