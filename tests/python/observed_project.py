"""A small program under `jit_cache`, each run of which is a process of its own."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest

import hotstart

PROGRAM = """
import os, pathlib, subprocess, sys
import hotstart

{before}

@hotstart.jit_cache(persist=True)
def build():
    return str({expression})

{after}
print(build(), build.cache_info().misses)
"""
IMPORT = "import lib\n"
LIBRARY = {"site-packages/lib-1.dist-info/RECORD": "lib/__init__.py,sha256=fixed,1\n"}


class Project:
    def __init__(self, folder, cache_dir):
        self.folder, self.cache_dir, self.errors = folder, cache_dir, ""

    def write(self, files):
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))
            path.chmod(0o755)

    def program(self, expression, before="", after=""):
        parts = {"before": textwrap.dedent(before), "after": after}
        self.write({"main.py": PROGRAM.format(expression=expression, **parts)})

    def move(self):
        self.folder = shutil.move(self.folder, self.folder.with_name("elsewhere"))

    def run(self, *, warns=False, input="", **variables):
        """What it printed: the result, and then how many compiles there were."""
        environment = os.environ | {"HOTSTART_DIR": str(self.cache_dir)} | variables
        environment["PYTHONPATH"] = f"{os.path.dirname(hotstart.__path__[0])}:site-packages"
        command = [sys.executable, "-B", "main.py"]
        options = {"input": input, "text": True, "capture_output": True, "timeout": 120}
        done = subprocess.run(command, cwd=self.folder, env=environment, check=False, **options)
        self.errors = done.stderr
        assert (done.returncode, bool(done.stderr)) == (0, warns), done.stderr
        return done.stdout.strip()


@pytest.fixture
def project(tmp_path, cache_dir):
    return Project(tmp_path / "project", cache_dir)


def library(code, **others):
    return LIBRARY | {
        f"site-packages/{n}.py": t for n, t in {"lib/__init__": code, **others}.items()
    }


def filled(files, value):
    return {name.replace("$", value): text.replace("$value", value) for name, text in files.items()}
