"""Conditions from Python, and variants on the command line."""

import json
import os
import subprocess
import threading

import pytest

from hotstart import Cache, Files, Key, StaleError

KEY = Key("kernel", token="hunter2")


def cli(*words, **variables):
    done = subprocess.run(
        ["hotstart", *words, "--json"], env=os.environ | variables, capture_output=True, check=True
    )
    return json.loads(done.stdout)


def for_tile(tile):
    return Files({"out": tile.encode()}, depends_on_values={"tile": tile})


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOTSTART_DIR", str(tmp_path / "store"))
    return Cache()


def test_each_kind_of_condition_can_fail(cache, tmp_path, monkeypatch):
    (tmp_path / "include").mkdir()
    monkeypatch.setenv("TILE", "16")
    files = Files(
        {},
        depends_on_listings=[tmp_path / "include"],
        depends_on_variables=["TILE"],
        depends_on_values={"arch": "sm_90"},
        depends_on_checks={"size": "n < 8"},
    )
    cache.put(KEY, files)
    right = {"values": {"arch": "sm_90"}, "check": lambda entry: "any true value"}
    assert cache.get(KEY, **right) is not None
    assert "arch has changed: sm_90 -> sm_80" in cache.why(
        KEY, **right | {"values": {"arch": "sm_80"}}
    )
    assert "refused it for size: n < 8" in cache.why(KEY, **right | {"check": lambda entry: None})
    (tmp_path / "include/new.h").touch()
    assert "include holds other names" in cache.why(KEY, **right)
    monkeypatch.delenv("TILE")
    assert "$TILE has changed: 16 -> unset" in cache.why(KEY, **right)


def test_a_status_holds_while_the_same_kind_of_thing_is_there(cache, tmp_path):
    (path := tmp_path / "tile").write_text("16")
    cache.put(KEY, Files({}, depends_on_status=[path]))
    path.write_text("32")
    assert cache.get(KEY) is not None
    path.write_text("128")
    assert "there is now a file of 3 bytes at" in cache.why(KEY)


def test_what_a_check_raises_reaches_the_caller(cache):
    cache.put(KEY, {})
    with pytest.raises(ZeroDivisionError):
        cache.get_or_compile(KEY, dict, check=lambda entry: 1 / 0)


@pytest.mark.parametrize(
    "keywords",
    [
        {"depends_on_variables": "TILE"},
        {"depends_on_values": {"tile": 16}},
        {"depends_on_checks": ["a"]},
    ],
)
def test_a_condition_of_the_wrong_type_is_named(keywords):
    with pytest.raises(TypeError, match=next(iter(keywords))):
        Files({}, **keywords)


def test_background_compiles_of_other_values_share_no_future(cache):
    futures = [cache.get_or_start(KEY, lambda t=t: for_tile(t), values={"tile": t}) for t in "12"]
    assert [future.result().text("out") for future in futures] == ["1", "2"]


def test_polling_with_one_check_shares_one_future(cache):
    go = threading.Event()
    futures = {cache.get_or_start(KEY, lambda: go.wait() and {}, check=callable) for _ in range(5)}
    go.set()
    assert [future.result() for future in futures] == [{}]


def test_no_argument_of_an_unknown_program_travels_yet_an_optional_input_counts(cache, tmp_path):
    def run():
        script = "cat $1 2>&- || echo none"
        command = ["hotstart", "exec", "--", "sh", "-c", script, "sh", "optional", "hunter2"]
        return subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL)

    assert run() == run() == b"none\n"
    cli("export", tmp_path / "all.hotpack")
    assert b"hunter2" not in (tmp_path / "all.hotpack").read_bytes()
    (tmp_path / "optional").write_text("some")
    assert run() == b"some"
    assert [(row["adapter"], row["hits"]) for row in cli("stats")["adapters"]] == [("exec", 1)]
    assert [row["adapter"] for row in cli("stats", "--scan")["space"]] == ["exec"]


def test_the_same_variants_give_the_same_pack(cache, tmp_path):
    for tile in "12":
        cache.put(KEY, for_tile(tile))
    for name in ("a.hotpack", "b.hotpack"):
        cli("export", tmp_path / name)
    assert (tmp_path / "a.hotpack").read_bytes() == (tmp_path / "b.hotpack").read_bytes()


def test_the_command_line_finds_variants_by_their_key(cache):
    for tile in "12":
        cache.put(KEY, for_tile(tile))
    assert [entry["name"] for entry in cli("ls")["entries"]] == ["kernel"] * 2
    for digits in (KEY.hex(), KEY.hex()[:8]):
        assert [(row["path"], row["kind"]) for row in cli("show", digits)["inputs"]] == [
            ("tile", "value")
        ]
    assert cli("verify")["damaged"] == 0
    assert cli("rm", KEY.hex()[:8])["removed"] == 2
    assert cli("stats")["entries"] == 0
    assert Cache().get(KEY, values={"tile": "1"}) is None


@pytest.mark.parametrize("way", ["pack", "import", "push", "pull"])
def test_variants_travel_concealed_and_join_those_that_are_there(cache, tmp_path, way):
    for tile in ("1", "hunter2"):
        cache.put(KEY, Files({}, depends_on_values={"tile": tile}))
    pack, share = tmp_path / "all.hotpack", (tmp_path / "share").as_uri()
    other = {"HOTSTART_DIR": str(tmp_path / "other")}
    Cache(dir=other["HOTSTART_DIR"]).put(KEY, for_tile("3"))
    cli("export", pack)
    assert b"hunter2" not in pack.read_bytes()
    cli("push", "--remote", share)
    if way in ("import", "pull"):
        cli(*(("import", pack) if way == "import" else ("pull", "--remote", share)), **other)
        assert cli("verify", **other)["damaged"] == 0

    remote = {"pack": str(pack), "push": share}.get(way)
    there = Cache(dir=other["HOTSTART_DIR"], remote=remote)
    found = [there.get(KEY, values={"tile": t}) is not None for t in ("1", "hunter2", "3", "4")]
    assert found == [True, True, True, False]


def test_a_label_prefetches_the_variants_that_its_job_used(cache, tmp_path):
    share = {"HOTSTART_REMOTE": (tmp_path / "share").as_uri()}
    (tmp_path / "in.txt").write_text("text")
    job = ["hotstart", "run", "--label", "job", "--", "hotstart", "exec", "--", "cat", "in.txt"]
    run = {"cwd": tmp_path, "stdin": subprocess.DEVNULL, "capture_output": True, "check": True}
    subprocess.run(job, env=os.environ | share, **run)
    other = {"HOTSTART_DIR": str(tmp_path / "other")}
    cli("pull", "--label", "job", **other, **share)
    done = subprocess.run(job, env=os.environ | other | {"HOTSTART_REQUIRE_HIT": "1"}, **run)
    assert done.stdout == b"text"


def test_an_adapter_is_counted_under_its_own_name(cache):
    mine = cache.for_adapter('a long "name" of my own')
    for _ in range(2):
        mine.get_or_compile(KEY, dict)
    cache.get(KEY)
    cache.stats()
    report = cli("stats", "--scan")
    name = "a_long__name__of_my_own"
    assert {row["adapter"]: (row["hits"], row["compiles"]) for row in report["adapters"]} == {
        name: (1, 1),
        "other": (1, 0),
    }
    assert [(row["adapter"], row["entries"]) for row in report["space"]] == [(name, 1)]


def test_a_check_can_say_why_it_refuses(cache):
    def refuse(entry):
        raise StaleError("größe in caf\udce9.py is too large")

    cache.put(KEY, Files({}, depends_on_checks={"size": "n < 8"}))
    assert cache.get(KEY, check=refuse) is None
    assert r"größe in caf\udce9.py is too large" in cache.why(KEY, check=refuse)
