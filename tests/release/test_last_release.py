"""The last release and this checkout, on one directory, one remote and each other's packs."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import hotstart

BUILDS = {"old": Path(os.environ["LAST_RELEASE"]), "new": Path(hotstart.__file__).parents[2]}
BOTH_WAYS = [("old", "new"), ("new", "old")]
PRELUDE = """
import hotstart, pathlib
cache, key = hotstart.Cache(), hotstart.Key("kernel", source="text", rows=4)
header = pathlib.Path("tile.h")
def build():
    made = lambda: hotstart.Files({"out": header.read_bytes()}, depends_on=[header])
    return cache.get_or_compile(key, made).text("out")
"""


@pytest.fixture
def run(tmp_path):
    def run(release, *command, host="shared", **settings):
        build = BUILDS[release]
        environment = {
            "PATH": f"{build}/bin:{os.environ['PATH']}",
            "PYTHONPATH": str(build / "python"),
            "HOTSTART_CONFIG": os.devnull,
            "HOTSTART_DIR": str(tmp_path / host),
            **{f"HOTSTART_{name.upper()}": str(value) for name, value in settings.items()},
        }
        if command[0] != "hotstart":
            command = (sys.executable, "-c", PRELUDE + textwrap.dedent(command[0]))
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, input=""
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "damaged, and" not in done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(params=["directory", "remote", "pack"])
def carry(request, run, tmp_path):
    """Runs a program with one release, and then another with a second, which can reach its work."""

    def carry(writer, write, reader, read):
        remote = {"remote": (tmp_path / "share").as_uri()} if request.param == "remote" else {}
        run(writer, write, host="first", **remote)
        if request.param == "pack":
            run(writer, "hotstart", "export", "all.hotpack", host="first")
            remote = {"remote": tmp_path / "all.hotpack"}
        return run(
            reader, read, host="first" if request.param == "directory" else "second", **remote
        )

    return carry


def test_the_two_builds_are_different_releases(run):
    has_variants = "print(hasattr(hotstart.Cache, 'for_adapter'))"
    assert (run("old", has_variants), run("new", has_variants)) == ("False", "True")


@pytest.mark.parametrize(("writer", "reader"), BOTH_WAYS)
def test_an_entry_without_conditions_hits(carry, writer, reader):
    put, get = "cache.put(key, {'out': b'code'})", "print(cache.get(key).text('out'))"
    assert carry(writer, put, reader, get) == "code"


def test_an_old_entry_hits_while_its_inputs_hold(carry):
    read = """
        print(cache.get(key).text("out"))
        header.write_text("32")
        print(cache.get(key))
    """
    assert carry("old", "header.write_text('16'); build()", "new", read) == "16\nNone"


@pytest.mark.parametrize(
    "condition",
    [
        "depends_on_listings=['.']",
        "depends_on_variables=['TILE']",
        "depends_on_values={'a': 'b'}",
        "depends_on_checks={'a': 'b'}",
    ],
)
def test_the_last_release_is_never_served_a_variant(carry, condition):
    put = f"cache.put(key, hotstart.Files({{}}, {condition}))"
    assert carry("new", put, "old", "print(cache.get(key))") == "None"


def test_releases_that_take_turns_get_right_results_and_find_no_damage(run, tmp_path):
    remote = (tmp_path / "share").as_uri()
    run("new", "cache.put(hotstart.Key('plain', text='a'), {})", host="other", remote=remote)
    assert (
        run("new", "print(cache.get(hotstart.Key('plain', text='a')) == {})", remote=remote)
        == "True"
    )
    for release, text in zip(["new", "old", "old", "new"] * 2, "12312213", strict=True):
        assert run(release, f"header.write_text('{text}'); print(build())", remote=remote) == text
    for release in BUILDS:
        for command in ("verify", "gc", "stats", "ls", "why"):
            run(release, "hotstart", command)


@pytest.mark.parametrize(("writer", "reader"), BOTH_WAYS)
def test_a_label_is_read_and_added_to(run, tmp_path, writer, reader):
    remote = (tmp_path / "share").as_uri()
    for release, name in ((writer, "a"), (reader, "b")):
        job = f"import hotstart; hotstart.Cache().put(hotstart.Key('k', name='{name}'), {{}})"
        command = ("hotstart", "run", "--label", "job", "--", sys.executable, "-c", job)
        run(release, *command, host=name, remote=remote)
    run(writer, "hotstart", "pull", "--label", "job", remote=remote)
    found = "print([cache.get(hotstart.Key('k', name=name)) for name in 'ab'] == [{}, {}])"
    assert run(writer, found) == "True"


def test_an_old_result_of_exec_serves_only_its_own_place(run, tmp_path):
    for place, release in (("a", "old"), ("b", "new"), ("a", "new"), ("b", "old")):
        (tmp_path / place).mkdir(exist_ok=True)
        script = f"cd {place} && hotstart exec -- /bin/pwd </dev/null"
        assert run(release, "hotstart", "run", "--", "sh", "-c", script) == str(tmp_path / place)
