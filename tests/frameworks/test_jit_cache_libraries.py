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


def test_calls_that_import_their_library_all_hit(tmp_path):
    before = """
@hotstart.jit_cache(persist=True)
def earlier():
    import jinja2, numpy
    return str(numpy.arange(3).sum()) + jinja2.__name__
earlier()"""
    expression = "__import__('numpy').arange(4).sum()"
    assert [run(tmp_path, before, expression, seed) for seed in "12"] == [["6", "1"], ["6", "0"]]


SETTINGS = {
    "a tensor": ("import jinja2, torch; jinja2.tile = torch.tensor(N)", "jinja2.tile.item()"),
    "a broadcast that is larger than memory": (
        "import jinja2, numpy; jinja2.tile = numpy.broadcast_to(N, (1 << 20, 1 << 20))",
        "jinja2.tile[7, 7]",
    ),
    "a template": ("import jinja2; jinja2.tile = jinja2.Template(str(N))", "jinja2.tile.render()"),
    "torch's default dtype": (
        "import torch; torch.set_default_dtype([torch.float32, torch.float64][N - 1])",
        "torch.empty(1).element_size() // 4",
    ),
    "torch's default device": (
        "import torch; torch.set_default_device(['cpu', 'meta'][N - 1])",
        "1 + torch.empty(1).is_meta",
    ),
    "torch's threads": ("import torch; torch.set_num_threads(N)", "torch.get_num_threads()"),
    "how NumPy prints a scalar": (
        "import numpy; numpy.set_printoptions(legacy=[False, '1.25'][N - 1])",
        "1 + (repr(numpy.float64(1)) == '1.0')",
    ),
    "a setting of JAX that no trace reads": (
        "import jax; jax.config.update('jax_tracer_error_num_traceback_frames', N)",
        "jax.config.read('jax_tracer_error_num_traceback_frames')",
    ),
    "JAX's 64 bits": (
        "import jax; jax.config.update('jax_enable_x64', N == 2)",
        "jax.dtypes.canonicalize_dtype('float64').itemsize // 4",
    ),
}


@pytest.mark.parametrize(("before", "expression"), SETTINGS.values(), ids=SETTINGS)
def test_each_value_has_a_variant(tmp_path, before, expression):
    runs = [run(tmp_path, f"N = int(sys.argv[1]); {before}", expression, seed) for seed in "121"]
    assert runs == [["1", "1"], ["2", "1"], ["1", "0"]]


def test_a_librarys_object_that_fills_with_what_cannot_be_described_fails_no_call(tmp_path):
    before = "import jinja2; env = jinja2.Environment(loader=jinja2.DictLoader({'k': '{{ 7 }}'}))"
    before += "; env.get_template('k')"
    assert run(tmp_path, before, "env.get_template('k').render()", "1") == ["7", "1"]


def test_a_mapped_array_that_was_closed_is_not_read(tmp_path):
    before = "import jinja2, numpy; m = numpy.memmap(sys.executable, mode='r'); m._mmap.close()"
    before += "; jinja2.options = {'tile': 8, 'weights': m[8:]}"
    assert run(tmp_path, before, "jinja2.options['tile']", "1") == ["8", "1"]
