"""What a library holds counts though the compile itself imports it."""

import pytest
from observed_project import IMPORT, library
from observed_project import project as project


def test_a_library_that_the_compile_imports_may_have_been_changed_in_another_process(project):
    def run(before):
        project.program("__import__('lib').tile()", before)
        return project.run()

    project.write(library("TILE = 16\ndef tile(): return TILE"))
    changed = IMPORT + "lib.TILE = 32"
    assert [run(changed), run(""), run(changed), run(""), run(IMPORT)] == [
        *("32 1", "16 1", "32 0", "16 0", "16 0")
    ]


IMPORTS = {
    "by the compile": ("", "__import__('lib.sizes').sizes.TILE"),
    "by a function": ("def tile():\n from .sizes import TILE\n return TILE", "lib.tile()"),
    "from a package": ("def tile():\n from . import sizes\n return sizes.TILE", "lib.tile()"),
    "and handed on": (
        "def read(m): return m.TILE\ndef tile():\n import lib.sizes as s\n return read(s)",
        "lib.tile()",
    ),
    "by another module": ("def tile():\n from . import user\n return user.TILE", "lib.tile()"),
}


@pytest.mark.parametrize(("code", "expression"), IMPORTS.values(), ids=IMPORTS)
def test_a_constant_counts_though_no_code_of_its_module_is_called(project, code, expression):
    def run(before):
        project.program(expression, IMPORT + before)
        return project.run()

    project.write(
        library(code, **{"lib/sizes": "TILE = 16", "lib/user": "from .sizes import TILE"})
    )
    changed = "import lib.sizes; lib.sizes.TILE = {}".format
    assert [run(""), run(changed(32)), run(changed(64)), run("")] == [
        *("16 1", "32 1", "64 1", "16 0")
    ]


def test_a_sentinel_counts_while_a_module_that_the_compile_imports_is_absent(project):
    def run(before):
        project.program("__import__('lib').tile()", before)
        return project.run()

    code = """
        N16, N32 = object(), object()
        modes = [N16]
        def tile():
            from lib import sizes
            return sizes.ALL[modes[0] is N32]
    """
    project.write(library(code, **{"lib/sizes": "ALL = [16, 32]"}))
    changed = IMPORT + "lib.modes[0] = lib.N32"
    assert [run(""), run(IMPORT), run(changed), run(""), run(changed)] == [
        *("16 1", "16 0", "32 1", "16 0", "32 0")
    ]


def test_an_import_goes_on_while_a_look_at_a_library_waits_for_it(project):
    code = """
        import threading, types
        started, shown = threading.Event(), threading.Event()
        class Table(dict):
            def __repr__(self):
                shown.set()
                return load()
        view = types.MappingProxyType(Table())
        def load():
            import slow
            return ""
        def tile(): return 16 + len(view)
    """
    slow = "import os, lib\nlib.started.set(); lib.shown.wait(); os.getcwd()"
    project.write(library(code, slow=slow))
    after = "first = hotstart.jit_cache(persist=True)(lambda: lib.load())\n"
    after += "lib.threading.Thread(target=first).start(); lib.started.wait()"
    project.program("lib.tile()", IMPORT, after)
    assert project.run(warns=True) == "16 1"
    assert "imports a module while another compile waits" in project.errors
