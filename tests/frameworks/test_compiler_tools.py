"""Tools that start a compiler, with no adapter. tests/cli has how compilers reach the cache."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import hotstart

pytestmark = pytest.mark.ecosystem

PROGRAM = Path(__file__).parent / "programs/compiler_tools.py"
HOTSTART = Path(hotstart.__file__).parents[2] / "bin/hotstart"
# Each with the number of its compiles and links.
TOOLS = {"cffi": 2, "cython": 2, "ffcx": 2, "deep_gemm": 1, "torch": 2, "torch_cuda": 3}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_hits_in_an_empty_folder_until_its_source_changes(tool, tmp_path):
    def build(number):
        environment = {name: value for name, value in os.environ.items() if "HOTSTART" not in name}
        environment |= {
            "HOME": str(tmp_path),
            "HOTSTART_CONFIG": os.devnull,
            "HOTSTART_DIR": str(tmp_path / "cache"),
            "TORCH_NO_COMPILER_WRAPPER": "1",  # Or it would leave its compiles to ccache.
        }
        command = [HOTSTART, "run", "--", sys.executable, PROGRAM, tool, str(number)]
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert done.stdout.split()[-1] == str(number)
        return int(re.findall(r"hotstart: \d+ hits?, (\d+) compiles?", done.stderr)[-1])

    assert build(41) >= TOOLS[tool]  # Python's bytecode may count too.
    assert build(41) == 0
    assert build(42) >= TOOLS[tool]
