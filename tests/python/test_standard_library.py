"""What the standard library holds counts as an installed library's values do."""

import linecache

import pytest
from observed_project import IMPORT, library
from observed_project import project as project

from hotstart.adapters.kit import observer

MODULES = (
    "import calendar, copy, copyreg, csv, io, json, linecache, logging, math, os, pickle\n"
    "import platform, string, sys"
)
# What the program does before the compile, and an expression that gives $value.
CHANGES = {
    "a class's value": (
        "json.JSONEncoder.item_separator = '$value'",
        "json.dumps([0, 0])[2:4]",
    ),
    "a class's value that only native code reads": (
        "csv.excel.lineterminator = '$value'",
        "(s := io.StringIO(), csv.writer(s, csv.excel).writerow([]))[0].getvalue()",
    ),
    "an object's attribute": (
        "json._default_encoder.item_separator = '$value'",
        "json.dumps([0, 0])[2:4]",
    ),
    "a constant": ("string.digits = '$value'", "string.digits"),
    "a constant of a native module": ("math.tau = $value", "math.tau"),
    "a constant of sys": ("sys.api_version = $value", "sys.api_version"),
    "a name that sys does not always have": (
        "if $value == 32: sys.frozen = 32",
        "getattr(sys, 'frozen', 16)",
    ),
    "the command line": ("sys.argv[1:] = ['$value']", "sys.argv[1]"),
    "one native function for another": (
        "if $value == 32: math.floor = math.ceil",
        "16 * math.floor(1.5)",
    ),
    "one standard function for another": (
        "if $value == 32: os.path.basename = os.path.dirname",
        "os.path.basename('32/16')",
    ),
    "a function of the program's": ("math.floor = lambda _: $value", "math.floor(0)"),
    "a partial": (
        "import functools; math.floor = functools.partial(max, $value)",
        "math.floor(0)",
    ),
    "a built-in function": (
        "import builtins; builtins.round = [min, max][$value == 32]",
        "round(16, 32)",
    ),
    "a function that only standard code names": (
        "os.uname = lambda: os.uname_result(['$value'] * 5)",
        "platform.machine()",
    ),
    "a default": (
        "json.dumps.__kwdefaults__['separators'] = ('$value', '')",
        "json.dumps([0, 0])[2:4]",
    ),
    "a setter": ("calendar.setfirstweekday($value // 16)", "16 * calendar.firstweekday()"),
    "a private table": ("logging.addLevelName(5, '$value')", "logging.getLevelName(5)"),
    "a reducer": (
        "if $value == 32: copyreg.pickle(io.StringIO, lambda _: (io.StringIO, ('32',)))",
        "copy.copy(io.StringIO('16')).getvalue()",
    ),
    "a reducer, which native code reads": (
        "if $value == 32: copyreg.pickle(io.StringIO, lambda _: (io.StringIO, ('32',)))",
        "pickle.loads(pickle.dumps(io.StringIO('16'))).getvalue()",
    ),
    "a name like a cache's": ("sys.tile_cache = [$value]", "sys.tile_cache[0]"),
    "an answer that it has kept": (
        "platform._uname_cache = platform.uname_result(*['$value'] * 5)",
        "platform.machine()",
    ),
    "the search path": ("sys.path[:] = [*sys.path[1:], '/$value']", "sys.path[-1][1:]"),
    "a source that is in no file": (
        "linecache.cache['<made>'] = 2, None, ['$value'], '<made>'",
        "linecache.getline('<made>', 1)",
    ),
    "Python's build settings": (
        "import sysconfig; sysconfig.get_config_vars()['CC'] = '$value'",
        "__import__('sysconfig').get_config_var('CC')",
    ),
}


@pytest.mark.parametrize("reader", ["the program", "a library"])
@pytest.mark.parametrize(("change", "expression"), CHANGES.values(), ids=CHANGES)
def test_each_value_has_a_variant(project, reader, change, expression):
    def run(value):
        before = f"{IMPORT}{MODULES}\n{change.replace('$value', value)}"
        project.program("lib.tile()" if reader == "a library" else expression, before)
        return project.run()

    project.write(library(f"{MODULES}\ndef tile(): return {expression}"))
    assert [run("16"), run("32")] == ["16 1", "32 1"]
    if "sys.path" not in expression:  # It has the program's place.
        project.move()
    assert [run("16"), run("32")] == ["16 0", "32 0"]


# What only runs the process counts where the program's own code asks about it.
QUESTIONS = {
    "a filter that makes an error": (
        "import warnings\nwarnings.simplefilter('error' if $value == 32 else 'ignore')\n"
        "def tile():\n try: warnings.warn('')\n except Warning: return 32\n return 16",
        "tile()",
    ),
    "a logger's level": (
        "from logging import getLogger as get; get('a').setLevel($value)",
        "get('a').level",
    ),
    "a logger's attribute": ("logging.getLogger('a').tile = $value", "logging.getLogger('a').tile"),
    "a handler's level": (
        "logging.root.addHandler(logging.NullHandler($value))",
        "logging.root.handlers[0].level",
    ),
    "a thread's attribute": (
        "import threading; threading.current_thread().tile = $value",
        "threading.current_thread().tile",
    ),
    "a process's name": (
        "import multiprocessing as mp; mp.current_process().name = '$value'",
        "mp.current_process().name",
    ),
    "how processes start": (
        "import multiprocessing as mp\nif $value == 32: mp.set_start_method('spawn')",
        "16 << (mp.get_start_method() == 'spawn')",
    ),
    "a stream's encoding": (
        "sys.stderr.reconfigure(encoding='utf-$value')",
        "sys.stderr.encoding[4:]",
    ),
    "the limit of recursion": ("sys.setrecursionlimit($value00)", "sys.getrecursionlimit() // 100"),
    "the mask of modes": ("os.umask($value)", "os.umask(0)"),
    "a dialect": (
        "csv.register_dialect('own', lineterminator='$value')",
        "csv.get_dialect('own').lineterminator",
    ),
}


@pytest.mark.parametrize(("change", "expression"), QUESTIONS.values(), ids=QUESTIONS)
def test_each_answer_has_a_variant(project, change, expression):
    def run(value):
        project.program(expression, f"{MODULES}\n{change.replace('$value', value)}")
        return project.run()

    assert list(map(run, ["16", "32"] * 2)) == ["16 1", "32 1", "16 0", "32 0"]


def test_a_functions_source_counts_whatever_name_its_cell_has(project):
    def run(cell, kind):
        lines = ["def kernel(x):\n", f"    y: {kind} = x\n"]  # The bytecode lacks the kind.
        before = f"""
            import inspect, linecache
            linecache.cache["{cell}"] = 1, None, {lines}, "{cell}"
            exec(compile("".join({lines}), "{cell}", "exec"))
        """
        project.program("inspect.getsource(kernel).split()[3]", before)
        return project.run()

    assert [run("<1>", "f16"), run("<1>", "f32"), run("<2>", "f16")] == ["f16 1", "f32 1", "f16 0"]


def test_a_module_that_reads_the_command_line_only_as_a_script_does_not_tie_to_it(project):
    project.write(library("import sys\nTILE = 16\nif __name__ == '__main__': print(sys.argv)"))
    project.program("__import__('lib').TILE", "sys.argv.append(os.environ['WORD'])")
    assert [project.run(WORD=word) for word in "ab"] == ["16 1", "16 0"]


def test_a_module_that_only_the_first_process_had_imported_counts_as_it_is_imported(project):
    project.write(library("def tile():\n import colorsys\n return colorsys.ONE_THIRD // 1"))
    project.program("lib.tile()", IMPORT + "import colorsys; colorsys.ONE_THIRD = 32")
    assert project.run() == "32 1"
    project.program("lib.tile()", IMPORT + "import colorsys")
    assert project.run() == "0.0 1"
    project.program("lib.tile()", IMPORT)
    assert project.run() == "0.0 0"


WORK = """
    import asyncio, datetime
    import base64, concurrent.futures.thread, copy, ctypes, dataclasses, inspect, logging, random
    import re, subprocess, sysconfig, tempfile, threading, typing, urllib.parse, warnings, weakref
    def work(text):
        re.sub(text, "", "", flags=re.I | re.M)
        with tempfile.TemporaryDirectory(): subprocess.run(["true"], env={}, input=b"")
        with concurrent.futures.thread.ThreadPoolExecutor() as pool: pool.submit(len, "").result()
        logging.getLogger(text).info("")
        warnings.filterwarnings("ignore", text)
        kind = dataclasses.make_dataclass("Tile", [("size", typing.Optional[int], None)])
        weakref.finalize(kind, len, "")
        copy.deepcopy(kind()), inspect.signature(kind), ctypes.POINTER(ctypes.c_int * len(text))
        asyncio.run(asyncio.sleep(0)), datetime.datetime.strptime("2000", "%Y")
        base64.b32encode(b""), urllib.parse.unquote("%20"), random.gauss()
        return sysconfig.get_config_var("SIZEOF_LONG")
"""


def test_what_it_keeps_for_its_own_work_costs_no_hit(project):
    project.write(library(WORK))
    project.program("lib.work('a')", IMPORT + "if os.environ['USED']: lib.work('other')")
    runs = [project.run(USED=used, PYTHONHASHSEED=seed) for used, seed in (("", "1"), ("y", "2"))]
    assert runs == ["8 1", "8 0"]


def test_its_values_for_a_key_are_the_same_while_a_compile_is_observed():
    def lines():
        return linecache.getlines("absent")

    def values():
        return observer.standard_values([lines], lambda module: module == __name__)

    with observer.observing():
        during = values()
    assert during == values() != []
