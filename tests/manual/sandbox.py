"""A machine for examples to run on, which leads to no other host."""

import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from pages import ROOT

SERVER_URL = r"\b(?!file:)[a-z][a-z0-9]*://[^\s\"'`]+"
_SYSTEM_PATH = r"(?:(?<=file://)|(?<![\w./})~]))/(?!(?:bin|dev|usr)/)[a-z]+"

# All that an example finds on PATH, beside hotstart and python. None of them fetches anything.
_PROGRAMS = "as bash c++ cat cc cp g++ jq ld mkdir mv pkg-config rm sh touch xargs"

# It stands for any program that compiles: train.py, serve.py and so on.
_JOB = """
from hotstart import Cache, Files, Key
Cache().get_or_compile(Key("matmul"), lambda: Files({"kernel.so": b"code"}, compile_time=2.5))
"""


def build_tree():
    """The one whose program `./dev` has put on PATH."""
    return Path(shutil.which("hotstart")).parents[1]


def checked(command, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    done = subprocess.run(command, text=True, timeout=600, **(pipes | options))
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr or ''}"
    return done


class Sandbox:
    """A working directory, a home and a root of its own, with Hotstart installed in `prefix`."""

    def __init__(self, root, prefix):
        self.root, self.prefix, self.work = root, prefix, root / "work"
        for name in ("bin", "home", "tmp", "work"):
            (root / name).mkdir(parents=True)
        programs = {name: shutil.which(name) for name in _PROGRAMS.split()}
        for name, path in (programs | dict.fromkeys(["python", "python3"], sys.executable)).items():
            if path:  # Else the example that needs it fails.
                (root / "bin" / name).symlink_to(path)
        for name in ("app.py", "serve.py", "train.py", "pytest.py"):
            self.write(name, _JOB)
        (package,) = prefix.rglob("hotstart.pc")
        self.environment = {
            "PATH": f"{prefix}/bin:{root}/bin",
            "PYTHONPATH": str(build_tree() / "python"),
            "PKG_CONFIG_PATH": str(package.parent),
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            "HOTSTART_CONFIG": os.devnull,
            "LANG": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
            # What has a host by default.
            "AWS_EC2_METADATA_DISABLED": "true",
            "HF_HUB_OFFLINE": "1",
            "NO_GCE_CHECK": "true",
            "PIP_NO_INDEX": "1",
        }

    def localize(self, text):
        """Replaces each server by a shared directory, and moves system paths below the root."""

        def replacement(match):
            if match[0].startswith("/"):
                return f"{self.root}{match[0]}"
            address, _, options = match[0].partition("?")
            name = re.sub(r"\W", "_", address)
            return f"file://{self.root}/servers/{name}" + "?readonly" * ("readonly" in options)

        ours = "|".join(re.escape(f"{path}/") for path in (self.root, ROOT))
        return re.sub(rf"(?!{ours})(?:{SERVER_URL}|{_SYSTEM_PATH})", replacement, text)

    def write(self, name, text):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.localize(text))
        return path

    def run(self, *words, **variables):
        """Returns stdout and stderr together. It must succeed."""
        environment = self.environment | {n: self.localize(v) for n, v in variables.items()}
        return checked(words, cwd=self.work, env=environment, stderr=subprocess.STDOUT).stdout

    def shell(self, script, **variables):
        return self.run("bash", "-euo", "pipefail", "-c", self.localize(script), **variables)

    def build(self, source, cmake):
        """Builds the program my_jit with those lines of CMake, as an outside project."""
        # A thread keeps its project, since CMake takes long to get to know a compiler.
        project = self.prefix.with_name(f"project-{threading.get_native_id()}")
        project.mkdir(exist_ok=True)
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\nproject(my_jit C CXX)\n"
            f'add_executable(my_jit "{source}")\n{cmake}'
        )
        tree = project / "build"
        checked(["cmake", "-GNinja", project, "-B", tree, f"-DCMAKE_PREFIX_PATH={self.prefix}"])
        checked(["cmake", "--build", tree])
        return tree / "my_jit"
