"""Compiles kernels that each reach a value in a way of their own, and records their code."""

import re
import threading

import probe
import triton
import triton.language as tl
import triton_spies
import triton_values as values
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton_values import IMPORTED

# No key could hold these, and the kernels only share their names.
out = local = threading.local()
local.unrelated = 1


@triton.jit
def imported_constant(out):
    local = IMPORTED
    tl.store(out, local)


@triton.jit
def module_constant(out):
    tl.store(out, values.CONSTANT)


@triton.jit
def module_type(out):
    tl.store(out, tl.load(out).to(values.TYPE).to(tl.int32))


@triton.jit
def callee(out):
    tl.store(out, values.callee())


@triton.jit
def callee_default(out):
    tl.store(out, values.with_default())


@triton.jit
def constexpr_function(out):
    tl.store(out, values.computed())


@triton.jit
def builtin(out):
    tl.store(out, values.builtin())


@triton.jit
def aggregate(out):
    tl.store(out, values.Pair(tl.load(out)).shifted())


@triton.jit
def function_argument(out, argument: tl.constexpr):
    tl.store(out, argument())


@triton.jit
def argument_type(out, argument: tl.constexpr):
    tl.store(out, argument == 1)


@triton.jit
def object_argument(out, argument: tl.constexpr):
    tl.store(out, argument.number)


@triton.jit
def function_attribute(out, argument: tl.constexpr):
    tl.store(out, argument.number)


@triton.jit(repr=lambda _: values.SYMBOL)
def symbol(out):
    tl.store(out, 0)


@gluon.jit
def in_gluon(out):
    gl.store(out, values.FOR_GLUON)


def make_closure(value):
    @triton.jit
    def captured(out):
        tl.store(out, value)

    return captured


KERNELS = {
    **dict.fromkeys([imported_constant, module_constant, module_type, callee, callee_default]),
    **dict.fromkeys([constexpr_function, builtin, aggregate, symbol, in_gluon]),
    make_closure(values.CAPTURED): None,
    function_argument: values.passed,
    function_attribute: values.tagged,
    argument_type: values.ONE,
    object_argument: values.OBJECT,
}


def compile_all():
    for kernel, argument in KERNELS.items():
        signature, constants = {"out": "*i32"}, {}
        if argument is not None:
            signature["argument"], constants["argument"] = "constexpr", argument
        source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, signature, constants)
        compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32))
        code = re.search(r"\.entry.*\bret;", compiled.asm["ptx"], re.DOTALL)[0]
        probe.record("kernel", name=kernel.__name__, code=code, hash=compiled.hash)
    return []


triton_spies.install()
probe.run(compile_all, list, plain=list)
