"""Each way for numba_library.SCALE to get into compiled code. The arguments name the cases to run.

A case returns its result and the right one. Each has a function of its own that does not mention
SCALE, so a stale entry shows.
"""

import collections
import ctypes
import enum
import fcntl
import functools
import math
import os

import llvmlite.binding
import numba
import numba_library
import numba_spy  # noqa: F401
import numpy as np
import probe
from numba import cfunc, guvectorize, int64, njit, prange, types, vectorize
from numba.core import event
from numba.cpython import mathimpl
from numba.experimental import jitclass, structref
from numba.extending import intrinsic, lower_builtin, overload, overload_method, register_jitable
from numba_library import SCALE, scaled
from numba_runner import cached, divide, run_cases


def module_attribute():
    return cached(lambda: numba_library.SCALE)(), SCALE


def array():
    table = np.array([0] * 2000 + [SCALE])
    return cached(lambda i: table[i])(2000), SCALE


def default():
    return cached(lambda x=SCALE: x)(), SCALE


def uncached_callee():
    callee = njit(lambda: SCALE)
    return cached(lambda: callee())(), SCALE


def callee_as_argument():
    callee = njit(lambda: SCALE)
    return cached(lambda function: function())(callee), SCALE


def callee_signature():
    callee = njit("int64(int64)" if SCALE == 2 else "float64(float64)", cache=True)(lambda x: x)
    return cached(lambda x: callee(x))(0.5), 0 if SCALE == 2 else 0.5


MODEL, QUOTIENT = ("python", "raises") if SCALE == 2 else ("numpy", "inf")


def option():
    return divide(njit(cache=True, error_model=MODEL)(lambda x: 1 / x)), QUOTIENT


def callee_option():
    callee = njit(error_model=MODEL)(lambda x: 1 / x)
    return divide(cached(lambda x: callee(x))), QUOTIENT


def jitable():
    helper = register_jitable(lambda: SCALE)
    return cached(lambda: helper())(), SCALE


def overloaded():
    def stub():
        raise NotImplementedError

    overload(stub)(lambda: lambda: SCALE)
    return cached(lambda: stub())(), SCALE


def evaluated():
    def stub():
        raise NotImplementedError

    overload(stub)(lambda: eval("lambda: numba_library.SCALE"))
    return cached(lambda: stub())(), SCALE


def computed_text():
    def stub():
        raise NotImplementedError

    text = "lambda: __import__('numba_library').SCALE"

    @overload(stub)
    def choose():
        scale = eval(text)()
        return lambda: scale

    return cached(lambda: stub())(), SCALE


def overload_in_numpys_name():
    overload(np.base_repr)(functools.wraps(np.ndim)(lambda a: lambda a: SCALE))
    return cached(lambda: np.base_repr(0))(), SCALE


def lowered_in_a_modules_registry():
    """Numba installs that registry only at its first compile."""
    mathimpl.lower(math.erf, numba.float32)(
        lambda context, builder, sig, args: context.get_constant(numba.float32, SCALE)
    )
    return cached(lambda x: math.erf(x))(np.float32(0)), float(SCALE)


def generated():
    @intrinsic
    def constant(typingctx):
        return int64(), lambda context, builder, sig, args: context.get_constant(int64, SCALE)

    return cached(lambda: constant())(), SCALE


def lowered():
    def stub():
        raise NotImplementedError

    numba.extending.type_callable(stub)(lambda context: lambda: int64)
    lower_builtin(stub)(lambda context, builder, sig, args: context.get_constant(int64, SCALE))
    return cached(lambda: stub())(), SCALE


@jitclass([("n", int64)])
class Counter:
    def __init__(self, n):
        self.n = n

    def scaled(self):
        return SCALE * self.n


def jitclass_inside():
    return cached(lambda: Counter(1).scaled())(), SCALE


def jitclass_argument():
    return cached(lambda counter: counter.scaled())(Counter(1)), SCALE


@structref.register
class BoxType(types.StructRef):
    pass


def struct_method():
    overload_method(BoxType, "scale")(lambda box: lambda box: SCALE)
    box_type = BoxType([("n", int64)])
    first = cached(lambda: structref.new(box_type).scale())()
    return [first, cached(lambda: -structref.new(box_type).scale())()], [SCALE, -SCALE]


Pair = collections.namedtuple("Pair", "first second")
Level = enum.IntEnum("Level", {"HIGH": SCALE})


class RefusedError(Exception):
    pass


def classes_of_main():
    @cached
    def swap(pair):
        if pair.first < 0:
            raise RefusedError("negative")
        return Pair(pair.second, Level.HIGH.value)

    try:
        swap(Pair(-1, 0))
    except RefusedError:
        result = swap(Pair(0, 1))
    return [type(result) is Pair, *result], [True, 1, SCALE]


def structured_constants():
    pair, level = Pair(0, SCALE), Level.HIGH
    records = np.array([(SCALE, 0.5)], [("n", "i8"), ("x", "f8")])
    functions = lambda: pair.second, lambda: level.value, lambda: records[0].n
    return [cached(function)() for function in functions], [SCALE] * 3


def sourceless():
    namespace = {"SCALE": SCALE}
    exec(compile("def f(): print(SCALE); return SCALE", "<sourceless>", "exec"), namespace)
    return cached(namespace["f"])(), SCALE


def recursive():
    global power

    @njit("int64(int64)", cache=True)
    def power(n):
        return SCALE * power(n - 1) if n else 1

    return cached(lambda: power(3))(), SCALE**3


@cached
def even(n):
    if n == 0:
        return SCALE
    return odd(n - 1)


@cached
def odd(n):
    if n == 0:
        return -SCALE
    return even(n - 1)


def meet():
    """Holds the process inside its first compile, until the test opens the gate."""

    class Gate(event.Listener):
        def on_start(self, _):
            probe.record("inside")
            with open(os.environ["GATE"]) as gate:
                fcntl.flock(gate, fcntl.LOCK_SH)

        def on_end(self, _):
            pass

    event.register("numba:compile", Gate())
    return None, None


def even_first():
    return [even(9), odd(9)], [-SCALE, SCALE]


def odd_first():
    return [odd(9), even(9)], [SCALE, -SCALE]


def caller_of_cycle():
    return cached(lambda n: odd(n))(9), SCALE


@cached
def numbers():
    yield SCALE


def generator():
    return list(numbers()), [SCALE]


def generator_callee():
    return cached(lambda: next(numbers()))(), SCALE


def hashed():
    return cached(lambda text: hash(text) ^ SCALE)("a"), hash("a") ^ SCALE


def random_numbers():
    @cached
    def draw():
        np.random.seed(SCALE)
        return np.random.random()

    return draw(), np.random.RandomState(SCALE).random()


@njit(cache=True, parallel=True)
def parallel_sum(n):
    result = 0
    for _ in prange(n):
        result += SCALE
    return result


def parallel():
    return parallel_sum(100), 100 * SCALE


def parallel_callee():
    return cached(lambda n: parallel_sum(n))(100), 100 * SCALE


def thread_count():
    return cached(lambda: SCALE + numba.get_thread_id())(), SCALE


def ufunc():
    eager = vectorize(["int64(int64)"], cache=True)(lambda x: scaled(x))
    lazy = vectorize(cache=True)(lambda x: eager(x))
    return lazy(np.ones(1, np.int64)).tolist(), [SCALE]


def gufunc():
    @guvectorize(["void(int64[:], int64[:])"], "(n)->()", cache=True)
    def first(values, out):
        out[0] = scaled(values[0])

    return first(np.ones((2, 3), np.int64)).tolist(), [SCALE, SCALE]


def callback():
    return cfunc("int64(int64)", cache=True)(lambda x: scaled(x)).ctypes(1), SCALE


def method_of_numbers():
    overload_method(types.Integer, "scaled")(lambda n: lambda n: SCALE * n)
    return cached(lambda n: n.scaled())(1), SCALE


def undeclared():
    items = numba.typed.List([1])
    return njit(lambda items: SCALE * items[0])(items), SCALE


def object_mode():
    calls = []

    @njit
    def notes():
        with numba.objmode():
            calls.append(1)

    notes()
    return calls, [1]


def addresses():
    absolute = ctypes.CDLL(None).labs
    absolute.argtypes, absolute.restype = [ctypes.c_long], ctypes.c_long
    large = np.full(200_000, SCALE)
    functions = cached(lambda: absolute(-SCALE)), cached(lambda: large[-1])
    return [function() for function in functions], [SCALE, SCALE]


def linked_list():
    link = numba.deferred_type()

    @jitclass([("n", int64), ("rest", numba.optional(link))])
    class Node:
        def __init__(self, n, rest):
            self.n, self.rest = n, rest

    link.define(Node.class_type.instance_type)
    return Node(0, Node(SCALE, None)).rest.n, SCALE


def returned_jitclass():
    return cached(lambda: Counter(SCALE))().n, SCALE


def early_symbol():
    address = llvmlite.binding.address_of_symbol("labs")
    llvmlite.binding.add_symbol("registered_while_compiling", address)
    return None, None


def late_symbol():
    def stub(x):
        raise NotImplementedError

    @overload(stub)
    def register_symbol(x):
        address = llvmlite.binding.address_of_symbol("labs")
        llvmlite.binding.add_symbol("registered_while_compiling", address)
        function = types.ExternalFunction("registered_while_compiling", int64(int64))
        return lambda x: function(x)

    return cached(lambda x: stub(x))(-SCALE), SCALE


def stencil():
    kernel = numba.stencil(lambda a: SCALE * a[0])
    return cached(lambda a: kernel(a))(np.ones(1)).tolist(), [float(SCALE)]


if __name__ == "__main__":
    run_cases(globals())
