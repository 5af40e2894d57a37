"""`why` compares a function with its earlier version, and not with another of the same name."""

import json
import os
import subprocess
import sys

import pytest
from harness import find_cli

pytestmark = pytest.mark.only_on("cpu")

PROGRAMS = {
    "numba": "import numba\n@numba.njit(cache=True)\ndef f(x): return x * SCALE\nf(1)",
    "jax": "import jax\n@jax.jit\ndef f(x): return x * SCALE\nf(1)",
    "torch": "import torch\n@torch.compile\ndef f(x): return x * SCALE\nf(torch.ones(4))",
    "triton": """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
@triton.jit
def f(x): tl.store(x, tl.load(x) * SCALE)
triton.compile(triton.compiler.ASTSource(f, {"x": "*fp32"}), target=GPUTarget("cuda", 80, 32))
""",
}


@pytest.mark.parametrize("framework", PROGRAMS)
def test_functions_of_one_name_in_two_scripts_are_not_compared(framework, tmp_path):
    inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    variables = inherited | dict.fromkeys(("HOME", "TMPDIR"), str(tmp_path))
    variables["HOTSTART_CONFIG"] = os.devnull

    def reasons_after(script, scale):
        (tmp_path / script).write_text(PROGRAMS[framework].replace("SCALE", str(scale)))
        command = [find_cli(), "run", sys.executable, tmp_path / script]
        subprocess.run(command, env=variables, check=True)
        misses = json.loads(subprocess.check_output([find_cli(), "why", "--json"], env=variables))
        return {each["reason"] for each in misses["misses"] if f"f in {script}" in each["text"]}

    assert reasons_after("one.py", 2) == {"new"}
    assert reasons_after("two.py", 3) == {"new"}
    assert "changed" in reasons_after("two.py", 5)
    assert "f in two.py" in subprocess.check_output(
        [find_cli(), "why", "f"], env=variables, text=True
    )
