"""What the standard library holds counts as an installed library's values do."""

import pytest
from observed_project import IMPORT, library
from observed_project import project as project

MODULES = "import calendar, copy, copyreg, csv, io, json, logging, math, os, platform, string, sys"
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
    project.move()
    assert [run("16"), run("32")] == ["16 0", "32 0"]


def test_a_module_that_only_the_first_process_had_imported_counts_as_it_is_imported(project):
    project.write(library("def tile():\n import colorsys\n return colorsys.ONE_THIRD // 1"))
    project.program("lib.tile()", IMPORT + "import colorsys; colorsys.ONE_THIRD = 32")
    assert project.run() == "32 1"
    project.program("lib.tile()", IMPORT + "import colorsys")
    assert project.run() == "0.0 1"
    project.program("lib.tile()", IMPORT)
    assert project.run() == "0.0 0"


WORK = """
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
        base64.b32encode(b""), urllib.parse.unquote("%20"), random.gauss()
        return sysconfig.get_config_var("SIZEOF_LONG")
"""


def test_what_it_keeps_for_its_own_work_costs_no_hit(project):
    project.write(library(WORK))
    project.program("lib.work('a')", IMPORT + "if os.environ['USED']: lib.work('other')")
    runs = [project.run(USED=used, PYTHONHASHSEED=seed) for used, seed in (("", "1"), ("y", "2"))]
    assert runs == ["8 1", "8 0"]
