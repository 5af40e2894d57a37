"""What a compile uses becomes its conditions."""

import os
import shutil
import subprocess
import sys

import pytest
from observed_project import Project, filled, library
from observed_project import project as project

import hotstart


@pytest.mark.parametrize(
    "expression",
    [
        "os.environ['TILE'] if 'TILE' in os.environ else 8",
        "getenv('TILE', 8)",
        "environ.get('TILE', 8)",
        "os.environb.get(b'TILE', b'8').decode()",
        "dict(os.environ).get('TILE', 8)",
        "subprocess.getoutput('echo ${TILE:-8}')",
        "subprocess.check_output('printf ${TILE:-8}', shell=True, text=True, env={**os.environ})",
    ],
)
def test_each_value_of_a_variable_has_a_variant(project, expression):
    project.program(expression, "from os import environ, getenv")
    runs = [project.run(), project.run(TILE="16"), project.run(TILE="32")]
    runs += [project.run(TILE="16", RANK="1"), project.run(RANK="2")]
    assert runs == ["8 1", "16 1", "32 1", "16 0", "8 0"]


@pytest.mark.parametrize("expression", ["subprocess.getoutput('./tool')", "{**os.environ}['RANK']"])
def test_the_rank_counts_where_it_is_spelled_out(project, expression):
    project.program(expression)
    project.write({"tool": "#!/bin/sh\necho $RANK\n"})
    assert [project.run(RANK=rank) for rank in "010"] == ["0 1", "1 1", "0 0"]


def test_no_value_of_a_variable_is_kept(project, cache_dir):
    project.program("(len(os.environ.get('TOKEN', '')), subprocess.call('true'))")
    runs = [project.run(), *(project.run(TOKEN=f"hunter{n}", OTHER="hunter") for n in (2, 22))]
    assert runs == ["(0, 0) 1", "(7, 0) 1", "(8, 0) 1"]
    assert not [p for p in cache_dir.rglob("*") if p.is_file() and b"hunter" in p.read_bytes()]


def test_what_a_compile_makes_or_logs_is_no_condition(project, tmp_path):
    before = """
        import logging, tempfile, traceback, warnings
        def compile():
            logging.getLogger("build").info("%s", traceback.format_stack())
            open("/proc/self/status").read(), open("log", "a").write("x")
            os.makedirs("out", exist_ok=True)
            with tempfile.TemporaryDirectory() as folder:
                pathlib.Path(folder, "a").write_text("16")
                subprocess.run(["/bin/cp", "a", "b"], cwd=folder, env={})
                return pathlib.Path(folder, "b").read_text(), sorted(os.listdir(folder))
    """
    project.program("compile()", before)
    assert project.run() == "('16', ['a', 'b']) 1"
    project.move()
    assert project.run(HOME="/nowhere", TMPDIR=str(tmp_path)) == "('16', ['a', 'b']) 0"


def test_a_file_that_a_compile_makes_if_it_is_missing_counts_once_it_is_there(project):
    before = """
        def tile():
            if not os.path.exists("tile"):
                pathlib.Path("tile").write_text("16")
            return open("tile").read()
    """
    project.program("tile()", before)
    assert project.run() == "16 1"
    project.write({"tile": "32"})
    assert project.run() == "32 1"
    (project.folder / "tile").unlink()
    assert project.run() == "16 0"


def test_a_file_in_the_key_needs_no_condition(project, tmp_path):
    main = """
        import os, hotstart
        build = hotstart.jit_cache(lambda file: file.path.read_text(), persist=True)
        print(build(hotstart.File(os.environ["FILE"])), build.cache_info().misses)
    """
    project.write({"main.py": main})
    (first := tmp_path / "first").write_text("16")
    assert project.run(FILE=str(first)) == "16 1"
    assert project.run(FILE=str(first.rename(tmp_path / "second"))) == "16 0"


def test_a_thread_that_gets_no_work_from_the_compile_does_not_count(project):
    before = """
        import threading
        sys.steps = steps = []
        def chatter():
            while not steps:
                pass
            steps.append(os.getenv("STEP"))
        threading.Thread(target=chatter, daemon=True).start()
        def compile():
            sys.steps.append("begun")
            while len(sys.steps) < 2:
                pass
            return 16
    """
    project.program("compile()", before)
    assert [project.run(STEP="1"), project.run(STEP="2")] == ["16 1", "16 0"]


def test_compiles_on_many_threads_keep_their_own_conditions(project):
    main = """
        import subprocess, hotstart
        from concurrent.futures import ThreadPoolExecutor

        @hotstart.jit_cache(persist=True)
        def build(name):
            return subprocess.check_output(["cat", name], text=True) + open(name).read()

        with ThreadPoolExecutor(8) as pool:
            print("".join(pool.map(build, "abcdefgh")), build.cache_info().misses)
    """
    project.write({"main.py": main} | {name: name for name in "abcdefgh"})
    assert project.run() == "aabbccddeeffgghh 8"
    project.write({"c": "x"})
    assert project.run() == "aabbxxddeeffgghh 1"


def test_a_c_compilers_header_counts(project):
    before = """
        import tempfile
        def compile():
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run(["cc", "-S", "tile.c", "-o", f"{folder}/a.s"], check=True)
                return "4242" in open(f"{folder}/a.s").read()
    """
    project.program("compile()", before)
    project.write({"tile.c": '#include "tile.h"\nint tile = TILE;', "tile.h": "#define TILE 1"})
    assert project.run() == "False 1"
    project.write({"tile.h": "#define TILE 4242"})
    assert project.run() == "True 1"
    project.move()
    assert project.run() == "True 0"


def test_each_checkout_reads_its_own_file_above_the_project(tmp_path, cache_dir):
    for tile in ("16", "32"):
        project = Project(tmp_path / tile / "scripts", cache_dir)
        project.program("(pathlib.Path(__file__).resolve().parent.parent / 'tile').read_text()")
        project.write({"../tile": tile})
        assert [project.run(), project.run()] == [f"{tile} 1", f"{tile} 0"]


def test_a_result_that_names_its_checkout_stays_there(project):
    project.program("f'#include <{os.path.dirname(__file__)}/tile.h>'")
    assert project.run() == f"#include <{project.folder}/tile.h> 1"
    assert project.run() == f"#include <{project.folder}/tile.h> 0"
    project.move()
    assert project.run() == f"#include <{project.folder}/tile.h> 1"


def test_a_directory_that_it_would_have_made_counts_if_it_looks_inside(project):
    project.program("os.makedirs('gen', exist_ok=True) or os.listdir('gen')")
    assert project.run() == "[] 1"
    project.write({"gen/x": ""})
    assert [project.run(), project.run()] == ["['x'] 1", "['x'] 0"]


@pytest.mark.parametrize("action", ["open('new/x', 'w')", "os.remove('new/x')"])
def test_a_change_that_failed_counts_once_it_would_work(project, action):
    before = f"def works():\n try: {action}\n except OSError: return False\n return True"
    project.program("works()", before)
    assert [project.run(), project.run()] == ["False 1", "False 0"]
    project.write({"new/x": ""})
    assert project.run() == "True 1"


def test_a_program_may_read_what_the_compile_feeds_it(project):
    project.program("subprocess.check_output(['cat', '-', 'tile'], input='1', text=True)")
    project.write({"tile": "6"})
    assert [project.run(), project.run()] == ["16 1", "16 0"]
    project.write({"tile": "7"})
    assert project.run() == "17 1"


def test_a_program_that_was_missing_counts_once_it_is_there(project):
    before = """
        def probe():
            try:
                return subprocess.call("./tool")
            except FileNotFoundError:
                return "none"
    """
    project.program("probe()", before)
    assert [project.run(), project.run()] == ["none 1", "none 0"]
    project.write({"tool": "#!/bin/sh\nexit 3\n"})
    assert project.run() == "3 1"


@pytest.mark.parametrize(
    "expression", ["os.getcwd()", "os.path.abspath('.')", "subprocess.getoutput('pwd')"]
)
def test_a_result_that_depends_on_the_folder_is_tied_to_it(project, expression):
    project.program(expression)
    assert [project.run(), project.run()] == [f"{project.folder} 1", f"{project.folder} 0"]
    project.move()
    assert project.run() == f"{project.folder} 1"


def test_a_path_into_another_checkout_is_checked_there(project):
    project.program("open(os.environ['FILE']).read()")
    project.write({"tile": "16"})
    tile = project.folder / "tile"
    assert project.run(FILE=str(tile)) == "16 1"
    project.folder = shutil.copytree(project.folder, project.folder.with_name("copy"))
    tile.write_text("32")
    assert project.run(FILE=str(tile)) == "32 1"


LISTENER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
sys.address = server.getsockname()
"""
NO_HOOKS = """
def forbid(event, _):
    if event == "sys.addaudithook":
        raise RuntimeError
sys.addaudithook(forbid)
"""
NO_PTRACE = """
import ctypes
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
ALLOW, EPERM = 0x7FFF0000, 0x50001
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
seccomp.seccomp_rule_add(rules, EPERM, seccomp.seccomp_syscall_resolve_name(b"ptrace"), 0)
seccomp.seccomp_load(rules)
"""
PROCESS_POOL = "import multiprocessing\nsys.pool = multiprocessing.get_context('fork').Pool(1)"


@pytest.mark.parametrize(
    ("expression", "before", "reason"),
    [
        ("socket.create_connection(sys.address).close() or 16", LISTENER, "uses the network"),
        ("input()", "", "reads standard input"),
        ("sys.stdin.read()", "", "reads standard input"),
        ("next(sys.stdin)", "", "reads standard input"),
        ("subprocess.getoutput('cat')", "", "reads standard input"),
        ("sys.setprofile(None) or 16", "", "sets a profiler"),
        ("16", NO_HOOKS, "refuses ours"),
        ("subprocess.call('true') + 16", NO_PTRACE, "true, which cannot be traced here"),
        ("os.system('true') + 16", "", "only subprocess is traced"),
        ("sys.pool.apply(int, ['16'])", PROCESS_POOL, "a process that it did not start"),
        (
            "setattr(sys, 'left', subprocess.Popen('cat', stdin=subprocess.PIPE)) or 16",
            "",
            "cat, which still runs",
        ),
    ],
)
def test_what_no_condition_covers_is_not_stored(project, expression, before, reason):
    project.program(expression, before)
    for _ in range(2):
        assert project.run(warns=True, input="16") == "16 1"
        assert "is not stored: " in project.errors
        assert reason in project.errors


def test_a_library_that_was_edited_after_its_import_stores_nothing(project):
    edit = "pathlib.Path(lib.__file__).write_text('TILE = 32')"
    project.program("lib.TILE", "import lib", after=edit)
    project.write(library("TILE = 16"))
    assert project.run(warns=True) == "16 1"
    assert "changed since it was imported" in project.errors
    project.program("lib.TILE", "import lib")
    assert project.run() == "32 1"


@pytest.mark.parametrize(
    "memo", ["functools.cache", "hotstart.jit_cache", "hotstart.jit_cache(persist=True)"]
)
def test_a_compile_inherits_what_a_memo_read_for_an_earlier_one(project, memo):
    before = f"""
        import functools
        @{memo}
        def tile():
            return os.environ["TILE"]
        @hotstart.jit_cache(persist=True)
        def first():
            return tile()
    """
    project.program("tile()", before, after="first()")
    assert [project.run(TILE=tile) for tile in ("16", "32", "16")] == ["16 1", "32 1", "16 0"]


@pytest.mark.parametrize(
    "tile",
    [
        "hotstart.jit_cache(lambda: os.environ['TILE'], persist=True)",
        "lambda: hotstart.Cache().get_or_compile(hotstart.Key('tile'), "
        "lambda: {'a': os.environ['TILE'].encode()}, observe=True).text('a')",
    ],
    ids=["jit_cache", "get_or_compile"],
)
def test_a_compile_inherits_the_conditions_of_a_hit(project, tile):
    project.program(
        "tile()", f"tile = {tile}", after="'FIRST' in os.environ and (tile(), sys.exit())"
    )
    project.run(TILE="16", FIRST="1")
    assert [project.run(TILE=tile) for tile in ("16", "32", "16")] == ["16 1", "32 1", "16 0"]


def test_a_hit_loads_no_observer_and_adds_no_audit_hook(project):
    before = "events = []\nsys.addaudithook(lambda event, _: events.append(event))"
    report = "print('sys.addaudithook' in events, 'hotstart._observer.events' in sys.modules)"
    project.program("os.getenv('TILE')", before, after=f"build(); {report}")
    assert [project.run(), project.run()] == ["True True\nNone 1", "False False\nNone 0"]


def test_a_profiler_goes_on_seeing_an_observed_compile(project):
    before = "names = set()\nsys.setprofile(lambda frame, *_: names.add(frame.f_code.co_name))"
    report = "build(); print('tile' in names, sys.getprofile() is not None)"
    project.program("lib.tile()", f"import lib\n{before}", after=report)
    project.write(library("def tile(): return 16"))
    assert [project.run(), project.run()] == ["True True\n16 1", "False True\n16 0"]


def test_get_or_compile_observes_only_if_asked(cache, monkeypatch):
    def compile(scratch):
        (scratch / "out").write_text(os.environ["TILE"] + "".join(os.listdir(scratch)))
        return {"out": scratch / "out"}

    def results(**options):
        for tile in ("16", "32", "16"):
            monkeypatch.setenv("TILE", tile)
            yield cache.get_or_compile(hotstart.Key("k", **options), compile, **options).text("out")

    assert list(results()) == ["16", "16", "16"]
    assert list(results(observe=True)) == ["16", "32", "16"]
    assert cache.stats().compiles == 3
    monkeypatch.setenv("TILE", "64")
    assert "$TILE has changed" in cache.why(hotstart.Key("k", observe=True))


def test_get_or_compile_counts_the_code_that_ran(project):
    main = """
        import hotstart, part
        entry = hotstart.Cache().get_or_compile(hotstart.Key("k"), part.compile, observe=True)
        print(entry.text("a"))
    """
    part = "def compile(): return print('compiled') or {'a': b'$value'}"
    runs = []
    for value in ("16", "32", "16"):
        project.write(filled({"main.py": main, "part.py": part}, value))
        runs.append(project.run())
    assert runs == ["compiled\n16", "compiled\n32", "16"]


def test_the_interpreter_is_as_before_after_a_compile_that_raises(cache):
    def state():
        patched = (type(os.environ).__getitem__, subprocess.Popen._execute_child)
        return patched, list(sys.meta_path), sys.getprofile(), os.stat in os.supports_fd

    def compile():
        assert os.stat in os.supports_fd
        os.stat("absent")

    before = state()
    with pytest.raises(FileNotFoundError):
        cache.get_or_compile(hotstart.Key("k"), compile, observe=True)
    assert state() == before
