"""What an installed library holds in memory is a condition of the compiles that read it."""

import pytest
from observed_project import Project, library

IMPORT = "import lib\n"
# The library, what the program does before the compile, and the compile.
SETTINGS = {
    "a variable that it read at its import": (
        "import os\nTILE = os.environ['TILE']\ndef tile(): return TILE",
        "",
        "lib.tile()",
    ),
    "a constant that the program names": ("import os\nTILE = os.environ['TILE']", "", "lib.TILE"),
    "a constant that the program assigns": (
        "TILE = 8\ndef tile(): return TILE",
        "lib.TILE = $value",
        "lib.tile()",
    ),
    "a setter": (
        "def choose(n):\n global _tile; _tile = n\ndef tile(): return _tile",
        "lib.choose($value)",
        "lib.tile()",
    ),
    "a table": (
        "options = {'cpu': {'tile': 8}}\ndef tile(): return options['cpu']['tile']",
        "lib.options['cpu']['tile'] = $value",
        "lib.tile()",
    ),
    "an object": (
        "class Config:\n def get(self): return self.tile\nconfig = Config()",
        "lib.config.tile = $value",
        "lib.config.get()",
    ),
    "a class": (
        "class Base: size = 8\nclass Tiler(Base):\n def tile(self): return self.size",
        "lib.Base.size = $value",
        "lib.Tiler().tile()",
    ),
    "a context variable": (
        "import contextvars\nsize = contextvars.ContextVar('size')\ndef tile(): return size.get()",
        "lib.size.set($value)",
        "lib.tile()",
    ),
    "a thread's variable": (
        "import threading\nown = threading.local()\ndef tile(): return own.size",
        "lib.own.size = $value",
        "lib.tile()",
    ),
    "one of its functions in place of another": (
        "def f16(): return 16\ndef f32(): return 32\ndef tile(): return chosen()",
        "lib.chosen = lib.f$value",
        "lib.tile()",
    ),
}


@pytest.fixture
def project(tmp_path, cache_dir):
    return Project(tmp_path / "project", cache_dir)


@pytest.mark.parametrize(("code", "before", "expression"), SETTINGS.values(), ids=SETTINGS)
def test_each_value_has_a_variant(project, code, before, expression):
    def run(value):
        project.program(expression, IMPORT + before.replace("$value", value))
        return project.run(TILE=value)

    project.write(library(code))
    assert [run("16"), run("32")] == ["16 1", "32 1"]
    project.move()
    assert [run("16"), run("32")] == ["16 0", "32 0"]


def test_a_library_that_the_compile_imports_may_have_been_changed_in_another_process(project):
    def run(before):
        project.program("__import__('lib').tile()", before)
        return project.run()

    project.write(library("TILE = 16\ndef tile(): return TILE"))
    changed = IMPORT + "lib.TILE = 32"
    assert [run(changed), run(""), run(changed), run(""), run(IMPORT)] == [
        *("32 1", "16 1", "32 0", "16 0", "16 0")
    ]


@pytest.mark.parametrize("before", ["", IMPORT])
def test_what_compiles_change_and_what_is_left_to_chance_costs_no_hit(project, before):
    code = """
        import random
        calls, start, by_id = 0, None, {id(random): 1}
        start = random.randint(0, 1 << 30)
        def tile():
            global calls
            calls += 1
            return 16 + 0 * start * len(by_id)
    """
    project.write(library(code))
    first = "first = hotstart.jit_cache(persist=True)(lambda: str(__import__('lib').tile()))"
    project.program("__import__('lib').tile()", before, after=f"{first}\nfirst()")
    assert [project.run(), project.run()] == ["16 1", "16 0"]
