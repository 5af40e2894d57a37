"""Conditions on what a library holds: how `why` tells of them, and what costs a hit or does not."""

import os
import subprocess
import sys

import pytest
from observed_project import IMPORT, library
from observed_project import project as project


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (("1", "2"), "what lib holds has changed: as stored -> another mode"),
        (("lib.A", "lib.B"), "a library's equal objects has changed: as stored -> otherwise"),
    ],
)
def test_why_says_in_one_line_what_differs(project, values, said):
    project.write(library("A, B = object(), object()\ndef tile(): return mode in (A, B)"))
    for value in values:
        project.program("lib.tile()", IMPORT + f"lib.mode = {value}")
        project.run()
    command = [sys.executable, "-m", "hotstart", "why"]
    environment = os.environ | {"HOTSTART_DIR": str(project.cache_dir)}
    (line,) = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert line.endswith(said)


@pytest.mark.parametrize(
    ("own", "before", "tile"),
    [
        ("def plugin(): pass", "profile.plugin.size = $value", "plugin.size"),
        (
            "import functools\n@functools.cache\ndef plugin(name): return size",
            "profile.size = $value; profile.plugin('tile'); del profile.size",
            "plugin('tile')",
        ),
        (
            "import abc\nclass plugin(abc.ABC): pass",
            "profile.plugin.register(int if $value == 32 else str)",
            "16 << isinstance(0, plugin)",
        ),
    ],
    ids=["a function's attribute", "a kept result", "a registered class"],
)
def test_a_module_with_a_standard_ones_name_counts_as_any_other(project, own, before, tile):
    def run(value):
        setup = f"import profile; lib.plugin = profile.plugin; {before}"
        project.program("lib.tile()", IMPORT + setup.replace("$value", value))
        return project.run()

    project.write(library(f"def tile(): return {tile}") | {"profile.py": own})
    assert [run("16"), run("32"), run("16")] == ["16 1", "32 1", "16 0"]


def test_a_library_that_lists_subclasses_is_not_stored(project):
    project.write(library("class Base: pass\ndef tile(): return Base.__subclasses__()[0].size"))
    project.program("lib.tile()", IMPORT + "class Own(lib.Base): size = os.environ['TILE']")
    assert [project.run(TILE=size, warns=True) for size in ("16", "32")] == ["16 1", "32 1"]
    assert "tile asks for a class's subclasses" in project.errors


def test_a_home_directory_that_it_holds_counts_if_the_result_shows_it(project):
    def runs(expression):
        project.program(expression, IMPORT)
        return [project.run(HOME=home) for home in ("/home/a", "/home/b")]

    project.write(library("import os\nHEADERS = os.path.expanduser('~/include')"))
    assert runs("lib.HEADERS") == ["/home/a/include 1", "/home/b/include 1"]
    assert runs("lib.HEADERS[-7:]") == ["include 1", "include 0"]


def test_a_cycle_through_sets_and_a_kept_hash_cost_no_hit(project):
    code = """
        class Node:
            def __init__(self, name):
                self.name, self._hash = name, hash(name)
            def __hash__(self): return self._hash
        nodes = {Node(str(n)) for n in range(50)}
        for node in nodes:
            node.others = nodes - {node}
        del node
        def tile(): return len(nodes)
    """
    project.write(library(code))
    project.program("lib.tile()", IMPORT)
    assert [project.run(PYTHONHASHSEED=seed) for seed in "12"] == ["50 1", "50 0"]


def test_what_loads_on_demand_is_left_alone(project):
    code = """
        import collections, importlib.util, sys
        def load(*_): raise SystemExit("loaded")
        class Table(collections.OrderedDict): items = __iter__ = load
        class Lazy: __dict__, __repr__, __fspath__ = property(load), load, load
        table = Table(lazy=Lazy())
        spec = importlib.util.find_spec("lib.gpu")
        spec.loader = importlib.util.LazyLoader(spec.loader)
        gpu = sys.modules["lib.gpu"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(gpu)
        def tile(): return table.get("tile", 16) or gpu.TILE
    """
    project.write(library(code, **{"lib/gpu": "raise SystemExit('loaded')"}))
    project.program("lib.tile()", IMPORT)
    assert [project.run(), project.run()] == ["16 1", "16 0"]


@pytest.mark.parametrize(
    "code",
    [
        "import os\nby_id = {id(os): 16}\ndef tile(): return by_id[id(os)]",
        "import os\n_pid = os.getpid()\ndef tile(): return 16 << (_pid != os.getpid())",
    ],
)
def test_an_address_or_the_id_of_the_process_costs_no_hit(project, code):
    project.write(library(code))
    project.program("lib.tile()", IMPORT)
    assert [project.run(), project.run()] == ["16 1", "16 0"]
