"""Modules without .pyc files come from the cache under `hotstart run`."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import hotstart

# Long enough to compile that the cache is asked about whatever follows it.
SLOW = "".join(f"def f{n}(x): return [x + {n} for _ in x]\n" for n in range(8000))
PROGRAM = """
import json, sys
compiled = []
sys.addaudithook(lambda event, args: event == "compile" and compiled.append(args[1]))
sys.path[:0] = sys.argv[1:]
import slow, library.part, own
print(json.dumps({
    "compiled": [path.rpartition("/")[2] for path in compiled if path.startswith(sys.argv[2])],
    "value": library.part.value(),
    "file": library.part.value.__code__.co_consts[1].co_filename,
}))
"""


@pytest.fixture
def run(tmp_path, cache_dir):
    def write(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def run(host, *options, value=1, program=PROGRAM, **variables):
        installed = tmp_path / host / "site-packages"
        write(installed / "slow.py", SLOW)
        write(installed / "library/__init__.py", "")
        part = f"def value():\n    'Text.'\n    return (lambda: [{value}, __debug__])()\n"
        write(installed / "library/part.py", part)
        write(tmp_path / host / "own.py", "SECRET = 'hunter2'")
        environment = os.environ | {"HOTSTART_DIR": str(cache_dir), **variables}
        environment["PYTHONPATH"] = os.path.dirname(hotstart.__path__[0])
        python = [sys.executable, "-B", *options, "-c", program, installed, tmp_path / host]
        done = subprocess.run(
            ["hotstart", "run", "--quiet", "--", *python], env=environment, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)

    return run


def test_another_host_compiles_no_installed_module_and_sees_its_own_paths(run, tmp_path):
    assert "part.py" in run("first")["compiled"]
    warm = run("second")
    assert warm["compiled"] == ["slow.py", "own.py"]
    assert warm["value"] == [1, True]
    assert warm["file"] == str(tmp_path / "second/site-packages/library/part.py")
    assert not list(tmp_path.glob("*/**/*.pyc"))


def test_an_edit_of_the_same_size_is_compiled_alone(run):
    run("host")
    edited = run("host", value=2)
    assert (edited["value"], edited["compiled"]) == ([2, True], ["slow.py", "part.py", "own.py"])
    assert run("host", value=2)["compiled"] == ["slow.py", "own.py"]


def test_each_package_is_named_and_compared_with_no_other(run, cache_dir):
    def ask(command):
        environment = os.environ | {"HOTSTART_DIR": str(cache_dir)}
        return json.loads(subprocess.check_output(["hotstart", command, "--json"], env=environment))

    run("first")
    run(
        "first",
        program=PROGRAM.replace("own\n", "own, sys; sys.pycache_prefix = '/no'; import csv\n"),
    )
    assert "python.bytecode library" in {entry["title"] for entry in ask("ls")["entries"]}
    assert [miss["differences"] for miss in ask("why")["misses"] if miss["nearest"]] == []


def test_optimized_code_is_kept_apart(run):
    assert run("host")["value"] == [1, True]
    assert run("host", "-O")["value"] == [1, False]


def test_the_programs_own_modules_are_not_stored(run, cache_dir):
    run("host")
    stored = b"".join(path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())
    assert b"library.part" in stored
    assert b"hunter2" not in stored


def test_a_loader_may_be_given_a_path_object(run):
    load = "importlib.machinery.SourceFileLoader('own', pathlib.Path(own.__file__)).get_code('own')"
    assert run("host", program=f"{PROGRAM}import importlib.machinery, pathlib; {load}")["value"]


def test_it_travels_through_a_remote(run, tmp_path, cache_dir):
    (tmp_path / "remote").mkdir()
    remote = {"HOTSTART_REMOTE": (tmp_path / "remote").as_uri()}
    run("first", **remote)
    shutil.rmtree(cache_dir)
    assert run("second", **remote)["compiled"] == ["slow.py", "own.py"]


def test_a_damaged_cache_costs_only_the_compile(run, cache_dir):
    run("host")
    for path in cache_dir.rglob("*"):
        if path.is_file():
            os.truncate(path, path.stat().st_size // 2)
    assert run("host", HOTSTART_LOG="off")["value"] == [1, True]


def test_valid_pyc_files_leave_the_cache_alone(run, tmp_path, cache_dir):
    run("host", HOTSTART_DISABLE="1")
    hashed = ["--invalidation-mode", "checked-hash"]
    subprocess.run([sys.executable, "-m", "compileall", "-q", *hashed, tmp_path], check=True)
    assert run("host")["compiled"] == []
    assert hotstart.Cache(dir=cache_dir).stats().entries == 0


@pytest.mark.parametrize("module", ["_files", "_cache"])
def test_compiles_may_begin_to_take_time_within_an_import_of_hotstart(module, tmp_path, cache_dir):
    program = f"""if True:
        import sys, time
        from hotstart._install import compile_hook
        def slow_down(event, args):
            if event == "compile" and args[1].endswith("hotstart/{module}.py"):
                time.sleep(compile_hook._WORTH_CACHING)
        sys.addaudithook(slow_down)
        compile_hook.install()
        import hotstart.{module}, json
        assert "hotstart._install.bytecode" in sys.modules
    """
    environment = os.environ | {
        "HOTSTART_DIR": str(cache_dir),
        "PYTHONPATH": os.path.dirname(hotstart.__path__[0]),
        "PYTHONPYCACHEPREFIX": str(tmp_path / "none"),
    }
    subprocess.run([sys.executable, "-B", "-S", "-c", program], env=environment, check=True)
