"""What real libraries hold, as a condition of `jit_cache`. Each process has other hashes."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys, hotstart
{before}

@hotstart.jit_cache(persist=True)
def build():
    return str({expression})

print(build(), build.cache_info().misses)
"""
USES = {
    "sympy": (
        "import sympy as s; s.simplify(s.sqrt(s.Symbol('y', real=True) ** 2))",
        "s.ccode(s.integrate(s.Symbol('x') * s.exp(s.Symbol('x'))))",
    ),
    "scipy": ("import scipy.signal, scipy.stats", "scipy.signal.butter(2, scipy.stats.norm.sf(1))"),
    "torch": ("import torch", "torch.fx.symbolic_trace(torch.nn.ReLU()).code"),
    "jinja2": ("import jinja2", "jinja2.Template('{{ range(3) | join }}').render()"),
}


def run(folder, before, expression, seed):
    (folder / "main.py").write_text(PROGRAM.format(before=before, expression=expression))
    environment = os.environ | {"HOTSTART_DIR": str(folder / "cache"), "PYTHONHASHSEED": seed}
    command = [sys.executable, folder / "main.py", seed]
    return subprocess.check_output(command, env=environment, text=True).rsplit(maxsplit=1)


@pytest.mark.parametrize(("before", "expression"), USES.values(), ids=USES)
def test_a_second_process_hits(tmp_path, before, expression):
    result, misses = run(tmp_path, before, expression, "1")
    assert misses == "1"
    assert run(tmp_path, before, expression, "2") == [result, "0"]


def test_the_content_of_a_tensor_that_a_library_holds_counts(tmp_path):
    before = "import jinja2, torch; jinja2.tile = torch.tensor(int(sys.argv[1]))"
    runs = [run(tmp_path, before, "jinja2.tile.item()", seed) for seed in "121"]
    assert runs == [["1", "1"], ["2", "1"], ["1", "0"]]
