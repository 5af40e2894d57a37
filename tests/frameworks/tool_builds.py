"""Runs programs/compiler_tools.py, for its test and its benchmark."""

import os
import re
import subprocess
import sys
from typing import NamedTuple

from harness import PROGRAMS, find_cli

# Each with the number of its compiles and links.
TOOLS = {"cffi": 2, "cython": 2, "ffcx": 2, "deep_gemm": 1, "torch": 2, "torch_cuda": 3}
SERVING_TOOLS = {"flashinfer": 2, "tilelang": 2, "sglang": 2}


class Build(NamedTuple):
    compiles: int | None
    seconds: float


def build(tool, number, home, cache):
    """With the cache in that directory, or without Hotstart if it is None."""
    python = os.environ["SERVING_PYTHON"] if tool in SERVING_TOOLS else sys.executable
    environment = {name: value for name, value in os.environ.items() if "HOTSTART" not in name}
    environment |= {
        "HOME": str(home),
        "HOTSTART_CONFIG": os.devnull,
        "HOTSTART_DIR": str(cache),
        "PATH": os.pathsep.join([os.path.dirname(python), os.environ["PATH"]]),
        "TORCH_NO_COMPILER_WRAPPER": "1",  # Or it would leave its compiles to ccache.
    }
    if tool == "ffcx":  # Its comments list the names in a set. See docs/reference/tools.md.
        environment["PYTHONHASHSEED"] = "0"
    command = [python, PROGRAMS / "compiler_tools.py", tool, str(number)]
    if cache is not None:
        command = [find_cli(), "run", "--", *command]
    done = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *_, seconds, answer = done.stdout.split()
    assert answer == str(number)
    counts = re.findall(r"hotstart: \d+ hits?, (\d+) compiles?", done.stderr)
    return Build(int(counts[-1]) if counts else None, float(seconds))
