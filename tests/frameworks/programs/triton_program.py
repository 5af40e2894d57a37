"""On a GPU, launches a plain kernel and an autotuned one.

Without one, it runs the whole compiler for an H100, and reads the kernel's factor from its code.
"""

import re
import struct

import probe
import triton
import triton.language as tl
import triton_callee
import triton_spies
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime import build

SIZE = 64


@triton.jit
def scale(source, result, size, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + offsets, mask=offsets < size)
    tl.store(result + offsets, triton_callee.multiply(x, triton_callee.SCALE), mask=offsets < size)


@triton.autotune(
    [triton.Config({"block": 32}), triton.Config({"block": 64})], key=["size"], cache_results=True
)
@triton.jit
def increment(source, result, size, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + offsets, mask=offsets < size)
    tl.store(result + offsets, x + 1, mask=offsets < size)


def launch():
    import torch

    x = torch.arange(SIZE, dtype=torch.float32, device="cuda")
    scaled, result = torch.empty_like(x), torch.empty_like(x)

    def call():
        scale[(SIZE // 32,)](x, scaled, SIZE, block=32)
        increment[lambda meta: (SIZE // meta["block"],)](scaled, result, SIZE)
        return result

    probe.run(call, lambda: x * triton_callee.SCALE.value + 1)


STUB = """
#include <Python.h>
static PyObject *multiply(PyObject *self, PyObject *arguments) {
  double a, b;
  return PyArg_ParseTuple(arguments, "dd", &a, &b) ? PyFloat_FromDouble(a * b) : NULL;
}
static PyMethodDef methods[] = {{"multiply", multiply, METH_VARARGS}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "launcher", NULL, -1, methods};
PyMODINIT_FUNC PyInit_launcher(void) { return PyModule_Create(&module); }
"""


def factor_of(kernel):
    """The constant that the PTX multiplies by, if the binary is whole and has it too."""
    (bits,) = set(re.findall(r"mul\.f32\s.*0f([0-9A-F]{8});", kernel.asm["ptx"]))
    constant = struct.pack("<I", int(bits, 16))
    cubin = kernel.asm["cubin"]
    programs, sections = struct.unpack_from("<QQ", cubin, 0x20)
    program_size, program_count, section_size, section_count = struct.unpack_from("<4H", cubin, 54)
    assert programs + program_size * program_count <= len(cubin)
    assert sections + section_size * section_count <= len(cubin)
    assert constant in cubin
    return struct.unpack("<f", constant)[0]


def compile_only():
    compiled = []

    def call():
        if not compiled:
            signature = {"source": "*fp32", "result": "*fp32", "size": "i32", "block": "constexpr"}
            source = ASTSource(scale, signature, {"block": 32})
            compiled.append(triton.compile(source, target=GPUTarget("cuda", 90, 32)))
            compiled.append(build.compile_module_from_src(STUB, "launcher"))
        kernel, launcher = compiled
        return [launcher.multiply(x, factor_of(kernel)) for x in range(4)]

    probe.run(call, lambda: [x * triton_callee.SCALE.value for x in range(4)], plain=list)


triton_spies.install()
launch() if probe.DEVICE == "cuda" else compile_only()
