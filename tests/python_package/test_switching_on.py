"""How an installed package reaches a Python: `hotstart enable`, and `run` without PYTHONPATH."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from installing import PIP, install, run

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

from toy_framework import Site

COMPILE = "import toy; print(toy.compile('a'))"
CACHED, UNCACHED = "cached A\n", "A\n"


class Environment:
    """A virtual one that has the toy framework, and a user with a new home."""

    def __init__(self, prefix):
        venv.create(prefix, symlinks=True)
        self.prefix, self.python = prefix, prefix / "bin/python"
        (self.packages,) = prefix.glob("lib/*/site-packages")
        Site(self.packages)

    def call(self, *command, **variables):
        variables |= {"HOME": str(self.prefix), "PATH": os.defpath}
        options = {"capture_output": True, "text": True, "timeout": 120, "cwd": self.prefix}
        return subprocess.run(command, env=variables, **options)

    def output(self, *command, **variables):
        done = self.call(*command, **variables)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def hotstart(self, *arguments):
        return self.output(self.python, "-m", "hotstart", *arguments)

    def evaluate(self, program, *options, **variables):
        return self.output(self.python, *options, "-c", program, **variables)


@pytest.fixture
def ours(wheel, tmp_path):
    environment = Environment(tmp_path / "ours")
    install(environment.prefix, wheel)
    return environment


@pytest.fixture
def enabled(ours):
    ours.hotstart("enable")
    return ours


def test_enable_reaches_every_python_until_disable(ours):
    assert ours.evaluate(COMPILE) == UNCACHED
    for _ in range(2):
        assert str(ours.packages) in ours.hotstart("enable")
    assert ours.evaluate(COMPILE) == ours.evaluate(COMPILE, "-I") == CACHED
    assert ours.evaluate(COMPILE, HOTSTART_DISABLE="1") == UNCACHED
    for _ in range(2):
        ours.hotstart("disable")
    assert ours.evaluate(COMPILE) == UNCACHED


def test_doctor_says_that_it_is_enabled_and_finds_nothing_else_changed(ours):
    def findings():
        report = json.loads(ours.hotstart("doctor", "--json"))
        return [(f["check"], f["level"]) for f in report["findings"] if f["topic"] == "frameworks"]

    assert findings() == [("hooks", "ok")]
    ours.hotstart("enable")
    assert findings() == [("enabled", "ok"), ("hooks", "ok")]


def test_a_python_without_a_framework_loads_no_library_and_changes_no_variable(ours):
    program = "import os, sys; print(sorted(os.environ), 'hotstart._native' in sys.modules)"
    before = ours.evaluate(program)
    assert "hotstart" not in ours.evaluate("import sys; print(*sys.modules)")
    ours.hotstart("enable")
    assert ours.evaluate(program) == before


def test_compilers_are_cached_once_a_framework_is_imported(enabled):
    (enabled.prefix / "k.c").write_text("int n;")
    enabled.evaluate("import os, toy; os.system('gcc -c k.c')")
    done = enabled.call(enabled.prefix / "bin/hotstart", "run", "gcc", "-c", "k.c")
    assert done.stderr.startswith("hotstart: 1 hit, 0 compiles")


def test_an_enabled_environment_works_on_when_the_package_is_removed(enabled):
    run(*PIP, "--python", enabled.python, "uninstall", "--yes", "hotstart")
    assert enabled.evaluate(COMPILE) == UNCACHED


def test_a_damaged_installation_costs_one_warning(enabled):
    for module in enabled.packages.glob("hotstart/_native*.so"):
        module.write_text("")
    done = enabled.call(enabled.python, "-c", COMPILE)
    assert done.stdout == UNCACHED
    (warning,) = done.stderr.splitlines()
    assert "runs without the cache" in warning


def test_a_bad_setting_costs_one_warning_that_names_it(enabled):
    done = enabled.call(enabled.python, "-c", COMPILE, HOTSTART_MAX_SIZE="much")
    assert done.stdout == UNCACHED
    (warning,) = done.stderr.splitlines()
    assert "runs without the cache: bad value" in warning
    assert "HOTSTART_MAX_SIZE" in warning


def test_enable_refuses_a_directory_where_it_would_have_no_effect(ours, wheel, tmp_path):
    run(*PIP, "install", "--no-index", "--target", tmp_path / "target", wheel)
    done = ours.call(tmp_path / "target/hotstart/_bin/hotstart", "enable")
    assert done.returncode == 1
    assert "belongs to no Python environment" in done.stderr


@pytest.mark.parametrize("start", ["PYTHONPATH=. {}", "env -u PYTHONPATH {}", "{} -I"])
def test_run_reaches_a_python_that_does_not_get_its_path(ours, start):
    script = f'{start.format(ours.python)} -c "{COMPILE}"'
    assert ours.hotstart("run", "--quiet", "sh", "-c", script) == CACHED


def test_run_lends_the_package_and_no_other_to_a_python_that_lacks_it(ours, tmp_path):
    other = Environment(tmp_path / "other")
    (ours.packages / "neighbour.py").touch()
    program = f"{COMPILE}; from importlib.util import find_spec; assert not find_spec('neighbour')"

    assert ours.hotstart("run", "--quiet", other.python, "-c", program) == CACHED
    assert other.evaluate(COMPILE) == UNCACHED
