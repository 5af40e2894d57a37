"""What one compile leaves in a library is a condition of the next."""

import pytest
from observed_project import IMPORT, library
from observed_project import project as project

FIRST = "@hotstart.jit_cache(persist=True)\ndef first(): return str({})\n"
# The library, an earlier compile that makes 16 of 32, and the compile.
LEFT_BEHIND = {
    "a setting": ("size = 32\ndef choose():\n global size; size = 16", "lib.choose()", "lib.size"),
    "a counter": (
        "n = 48\ndef fresh():\n global n; n -= 16; return n",
        "lib.fresh()",
        "lib.fresh()",
    ),
    "a plugin's registration": ("sizes = [32]", "__import__('plugin').__name__", "lib.sizes[-1]"),
}


@pytest.mark.parametrize("imported", ["first", "by each compile"])
@pytest.mark.parametrize(("code", "earlier", "expression"), LEFT_BEHIND.values(), ids=LEFT_BEHIND)
def test_what_an_earlier_compile_left_counts(project, code, earlier, expression, imported):
    before = IMPORT if imported == "first" else ""
    if not before:
        earlier, expression = (
            e.replace("lib.", "__import__('lib').") for e in (earlier, expression)
        )
    record = {"site-packages/plugin-1.dist-info/RECORD": "plugin.py,sha256=fixed,1\n"}
    project.write(library(code, plugin="import lib\nlib.sizes.append(16)") | record)
    project.program(expression, before + FIRST.format(earlier), "if 'FIRST' in os.environ: first()")
    assert [project.run(FIRST="1"), project.run()] == ["16 1", "32 1"]


READ_ONCE = {
    "at its import": "import os\n_tile = os.environ['TILE']\ndef tile(): return _tile",
    "at first use": "import os\n_tile = None\n"
    "def tile():\n global _tile; _tile = _tile or os.environ['TILE']; return _tile",
    "by a cached property": "import functools, os\nclass Config:\n @functools.cached_property\n"
    " def tile(self): return os.environ['TILE']\nconfig = Config()\ndef tile(): return config.tile",
}


@pytest.mark.parametrize("code", READ_ONCE.values(), ids=READ_ONCE)
def test_what_a_library_read_for_an_earlier_compile_counts(project, code):
    expression = "__import__('lib').tile()"
    project.write(library(code))
    project.program(expression, FIRST.format(expression), "if 'FIRST' in os.environ: first()")
    assert project.run(TILE="16", FIRST="1") == "16 1"
    assert [project.run(TILE="32"), project.run(TILE="32")] == ["32 1", "32 0"]


def test_a_library_that_an_earlier_compile_imported_costs_no_hit(project):
    expression = "__import__('lib').tile()"
    project.write(library(READ_ONCE["at its import"]))
    project.program(expression, FIRST.format(expression), "first()")
    assert [project.run(TILE="16"), project.run(TILE="16")] == ["16 1", "16 0"]
