"""The values of NumPy and PyTorch that a compiler specializes on, as arguments of `jit_cache`."""

import os
import subprocess
import sys

PROGRAM = """
import hotstart, numpy, torch

@hotstart.jit_cache(persist=True)
def build(value):
    return repr(value)

values = [torch.float16, torch.float32, torch.device("cpu"), torch.device("cuda:1"), torch.strided]
values += [torch.Size([1]), (1,), numpy.dtype("f2"), numpy.dtype("f4"), numpy.float32, numpy.True_]
values += [kind(zero) for kind in (numpy.float32, numpy.float64, float) for zero in (0.0, -0.0)]
for value in values:
    assert build(value) == repr(value)
print(*build.cache_info())
"""


def test_each_value_has_its_own_entry_which_another_process_finds(tmp_path):
    def run():
        environment = {**os.environ, "HOTSTART_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)

    assert [run(), run()] == ["0 17 17\n", "17 0 17\n"]


DECORATORS = """
import jax, numba, torch, triton
from hotstart._fingerprint import fingerprint

def kernel(x):
    return x

def decorated(n):
    yield numba.njit(fastmath=bool(n))(kernel)
    yield jax.jit(kernel, static_argnums=range(n))
    kind = [numba.int64, numba.float64][n]
    yield numba.njit(locals={"x": kind})(kernel)
    yield numba.njit(kind(kind))(kernel)
    yield numba.vectorize([kind(kind)])(kernel)
    yield numba.cfunc(kind(kind))(kernel)
    yield (rule := jax.custom_jvp(kernel), rule.defjvps(lambda t, *_: t * n))[0]
    yield (rule := jax.custom_vjp(kernel), rule.defvjp(kernel, lambda _, t: t * n))[0]
    yield (rule := jax.custom_batching.custom_vmap(kernel), rule.def_vmap(lambda *_: n))[0]
    yield (tensor := torch.ones(1), setattr(tensor, "scale", n))[0]
    yield triton.autotune([], key=[], reset_to_zero=["x"] * n)(triton.jit(kernel))
    yield triton.jit(noinline=bool(n))(kernel)
    yield triton.autotune([triton.Config({"BLOCK": n})], key=[])(triton.jit(kernel))
    yield triton.heuristics({"BLOCK": lambda args: n})(triton.jit(kernel))

for first, same, other in zip(decorated(0), decorated(0), decorated(1)):
    assert fingerprint(first) == fingerprint(same) != fingerprint(other), type(first)
for function in list(decorated(0))[:8]:
    before = fingerprint(function)
    function(1)
    assert fingerprint(function) == before, type(function)
"""


def test_the_options_of_a_compilers_decorator_count_but_not_what_it_has_compiled(tmp_path):
    (tmp_path / "program.py").write_text(DECORATORS)
    subprocess.run([sys.executable, tmp_path / "program.py"], check=True)
