"""On the real fuse-overlayfs: as a rootless container's disk, and disguised as a file server."""

import subprocess
import sys

import pytest

# The table of mounts calls it by the name that it is started under.
MOUNT = """
mkdir -p lower upper work disk
options=lowerdir=lower,upperdir=upper,workdir=work,timeout=600,writeback=0
(exec -a "$0" fuse-overlayfs -o $options disk)
cd disk
exec "$@"
"""

PROGRAM = """
import pathlib, sys, hotstart, lib
if "edit" in sys.argv:
    pathlib.Path(lib.__file__).write_text("TILE = 32")

@hotstart.jit_cache(persist=True)
def build():
    return str(lib.TILE)

print(build(), build.cache_info().misses)
"""

# The second lookup is late enough for the header's digest to be remembered.
BEHIND_ITS_BACK = """
import pathlib, time, hotstart
cache, key = hotstart.Cache(), hotstart.Key("kernel")
cache.put(key, hotstart.Files({"out": b"16"}, depends_on=["tile.h"]))
time.sleep(2.1)
print(cache.get(key) is not None)
pathlib.Path("../upper/tile.h").write_text("1024")
print(cache.get(key) is not None)
"""

READS_A_HEADER = """
import pathlib, hotstart
read = lambda: {"out": pathlib.Path("tile.h").read_bytes()}
hotstart.Cache().get_or_compile(hotstart.Key("kernel"), read, observe=True)
"""

DECLARES_A_HEADER = """
import hotstart
cache, key = hotstart.Cache(), hotstart.Key("kernel")
for _ in range(2):
    cache.get_or_compile(key, lambda: hotstart.Files({"out": b"16"}, depends_on=["tile.h"]))
    print(cache.get(key) is not None)
"""


@pytest.fixture
def run_on(environment, tmp_path):
    def run(name, *words, **variables):
        # The mount and its daemon end with the namespaces.
        container = ["unshare", "--map-root-user", "--pid", "--mount-proc", "--kill-child"]
        done = subprocess.run(
            [*container, "bash", "-ec", MOUNT, name, *words],
            cwd=tmp_path,
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.parametrize(("name", "is_local"), [("fuse-overlayfs", True), ("server", False)])
def test_a_tools_directory_is_only_on_a_local_one(run_on, tmp_path, name, is_local):
    job = ["hotstart", "run", "--dir", "TOOL", "--", "printenv", "TOOL"]
    done = run_on(name, *job, HOTSTART_DIR=f"{tmp_path}/disk/cache", TMPDIR=str(tmp_path))
    assert done.stdout.startswith(f"{tmp_path}/disk/cache/") == is_local


def test_a_library_that_is_edited_after_its_import_is_seen_where_the_clock_lags(run_on, tmp_path):
    packages = tmp_path / "upper/site-packages"
    (packages / "lib-1.dist-info").mkdir(parents=True)
    (packages / "lib-1.dist-info/RECORD").write_text("lib.py,sha256=fixed,1\n")
    (packages / "lib.py").write_text("TILE = 16")
    (packages / "main.py").write_text(PROGRAM)
    job = ["faketime", "-f", "+9d", sys.executable, "-B", "site-packages/main.py"]
    only_the_wall_clock = {"NO_FAKE_STAT": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    edited = run_on("server", *job, "edit", **only_the_wall_clock)
    assert edited.stdout == "16 1\n"
    assert "changed since it was imported" in edited.stderr
    later = [run_on("server", *job, **only_the_wall_clock).stdout for _ in range(2)]
    assert later == ["32 1\n", "32 0\n"]


def test_an_edit_by_another_host_is_seen_though_the_files_attributes_are_kept(run_on, tmp_path):
    (tmp_path / "upper").mkdir()
    (tmp_path / "upper/tile.h").write_text("16")

    assert run_on("server", sys.executable, "-c", BEHIND_ITS_BACK).stdout == "True\nFalse\n"


# Nothing says who dates this file system's files, and each is new to the host.
@pytest.mark.parametrize(
    "job",
    [
        ["hotstart", "exec", "--", "gcc", "-E", "-P", "tile.c", "-o", "out"],
        [sys.executable, "-c", READS_A_HEADER],
    ],
    ids=["exec", "Python"],
)
def test_a_file_that_is_seen_being_read_needs_no_date(run_on, tmp_path, job):
    (tmp_path / "upper").mkdir()
    (tmp_path / "upper/tile.c").write_text('#include "tile.h"')
    (tmp_path / "upper/tile.h").write_text("16")

    assert "hotstart" not in run_on("server", *job).stderr
    run_on("server", *job, HOTSTART_REQUIRE_HIT="1")


def test_a_recent_file_that_is_only_declared_counts_from_the_second_compile_on(run_on, tmp_path):
    (tmp_path / "upper").mkdir()
    (tmp_path / "upper/tile.h").write_text("16")

    done = run_on("server", sys.executable, "-c", DECLARES_A_HEADER)

    assert done.stdout == "False\nTrue\n"
    assert "another host's clock" in done.stderr
