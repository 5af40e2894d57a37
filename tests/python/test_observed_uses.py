"""Each way in which a compile can use something outside its arguments."""

import pytest
from observed_project import filled, library
from observed_project import project as project

TILE = {"tile": "$value"}
TOOL = {"tool": "#!/bin/sh\ncat tile\n", **TILE}
POOL = "from concurrent.futures import ThreadPoolExecutor as Pool\npool = Pool(1); pool.submit(int)"
WORKER = """
import queue, threading
sys.jobs, sys.results = jobs, results = queue.SimpleQueue(), queue.SimpleQueue()
threading.Thread(target=lambda: results.put(open(jobs.get()).read()), daemon=True).start()
"""
IN_A_THREAD = """
import threading
def in_a_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start(), thread.join()
    return results[0]
"""


USES = {
    "reads a file": ("open('tile').read()", "", TILE),
    "reads beside itself": (
        "(pathlib.Path(__file__).resolve().parent / 'tile').read_text()",
        "",
        TILE,
    ),
    "makes a path absolute": ("open(os.path.abspath('tile')).read()", "", TILE),
    "reads an open file": ("sys.tile.read()", "sys.tile = open('tile')", TILE),
    "loops over an open file": ("[*sys.tile][0]", "sys.tile = open('tile')", TILE),
    "reads an open file at an offset": (
        "os.pread(sys.tile, 2, 0).decode()",
        "sys.tile = os.open('tile', os.O_RDONLY)",
        TILE,
    ),
    "reads a function's source": (
        "inspect.getsource(kernel.f).strip()[-2:]",
        "import inspect, kernel; inspect.getsource(kernel.f)",
        {"kernel.py": "def f(): pass  # $value"},
    ),
    "asks whether a package is installed": (
        "32 if [*metadata.distributions(name='p32')] else 16",
        "from importlib import metadata",
        {"p$-1.dist-info/METADATA": ""},
    ),
    "reads below a descriptor": (
        "os.read(os.open('tile', os.O_RDONLY, dir_fd=os.open('in', os.O_RDONLY)), 9).decode()",
        "",
        {"in/tile": "$value"},
    ),
    "lists a directory": ("max(os.listdir('in'))", "", {"in/$": ""}),
    "asks what exists": ("32 if os.path.exists('32') else 16", "", {"$": ""}),
    "asks by another name": (
        "32 if access('32', os.F_OK) else 16",
        "from os import access",
        {"$": ""},
    ),
    "looks for a module": (
        "32 if find_spec('m32') else 16",
        "from importlib.util import find_spec",
        {"m$.py": ""},
    ),
    "runs a program": ("subprocess.getoutput('./tool')", "", {"tool": "#!/bin/sh\necho $value\n"}),
    "runs a program that reads": ("subprocess.check_output('./tool', text=True)", "", TOOL),
    "runs a program elsewhere": (
        "subprocess.check_output(['cat', 'tile'], cwd='in', text=True)",
        "",
        {"in/tile": "$value"},
    ),
    "calls a library": ("lib.tile()", "import lib", library("def tile(): return $value")),
    "imports a library": ("__import__('lib').TILE", "", library("TILE = $value")),
    "reads a library's constant": (
        "lib.TILE",
        "import lib",
        library("from lib.part import TILE", **{"lib/part": "TILE = $value"}),
    ),
    "calls a library behind one": (
        "lib.tile()",
        "import lib",
        library("import deep\ndef tile(): return deep.tile()", deep="def tile(): return $value"),
    ),
    "uses a constant behind one": (
        "lib.tile()",
        "import lib",
        library("from deep import TILE\ndef tile(): return TILE", deep="TILE = $value"),
    ),
    "has a library read its data": (
        "lib.tile()",
        "import lib",
        library("def tile(): return open(__path__[0] + '/tile').read()")
        | {"site-packages/lib/tile": "$value"},
    ),
    "has a library call back": (
        "lib.tile()",
        "import lib, plugin",
        library("def tile(): return hook()")
        | {"plugin.py": "import lib\nlib.hook = lambda: $value"},
    ),
    "starts a thread": ("in_a_thread(lambda: open('tile').read())", IN_A_THREAD, TILE),
    "uses an earlier pool": ("pool.submit(pathlib.Path('tile').read_text).result()", POOL, TILE),
    "has a pool call a library": (
        "pool.submit(lib.tile).result()",
        f"import lib\n{POOL}",
        library(
            "import deep\nhooks = [deep.tile]\ndef tile(): return hooks[0]()",
            deep="def tile(): return $value",
        ),
    ),
    "uses an earlier worker": ("sys.jobs.put('tile') or sys.results.get()", WORKER, TILE),
}


@pytest.mark.parametrize(("expression", "before", "files"), USES.values(), ids=USES)
def test_a_change_to_what_a_compile_used_is_a_miss_and_a_move_is_not(
    project, expression, before, files
):
    project.program(expression, before)
    project.write(filled(files, "16"))
    assert project.run() == "16 1"
    project.write(filled(files, "32"))
    assert project.run() == "32 1"
    project.move()
    project.write({"main.py": "# A comment.\n" + (project.folder / "main.py").read_text()})
    assert project.run(RANK="3", HOSTNAME="other") == "32 0"
