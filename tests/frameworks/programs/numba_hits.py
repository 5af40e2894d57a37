"""What a compile does beside making code, which a hit must do too.

The arguments name the cases to run. A case returns its result and the right one.
"""

import contextlib
import io
import linecache
import os
import sys
import traceback
import warnings
import weakref

import numba
import numba_spy  # noqa: F401
import numpy as np
from numba import extending, njit, prange, vectorize
from numba.core import cgutils, compiler, compiler_machinery, untyped_passes
from numba_runner import cached, divide, run_cases


@cached
def shrink(x, y):
    return x + shrink(x - y, y) if x > 1 and y > 0 else y


def type_changing_recursion():
    return [shrink(13, 0.125), len(shrink.signatures)], [678.125, 2]


def caller_of_type_changing():
    return cached(lambda x: shrink(x, 0.125))(13), 678.125


@cached
def ping(x, n):
    if n == 0:
        return 1.0
    return x + pong(x / 2, n - 1)


@cached
def pong(x, n):
    if n == 0:
        return 2.0
    return x + ping(x * 3, n - 1)


def type_changing_cycle():
    return [ping(4, 3), pong(1.0, 2), ping(1.0, 1)], [14.0, 6.0, 3.0]


def noting(seen):
    @cached
    def count():
        for i in range(3):
            with numba.objmode():
                seen.append(i)

    return count


def captured_lists():
    first, second = [], []
    counts = noting(first), noting(second)
    for count in (*counts, counts[0]):
        count()
    return [first, second], [[0, 1, 2] * 2, [0, 1, 2]]


def captured_in_a_callee():
    count = noting(seen := [])
    cached(lambda: count())()
    return seen, [0, 1, 2]


def captured_in_object_mode():
    def noting(seen):
        numba.jit(forceobj=True, cache=True)(lambda: seen.append(1))()
        return seen

    return [noting([]), noting([])], [[1], [1]]


def local_classes():
    def raising():
        class LocalError(Exception):
            pass

        @cached
        def fail():
            raise LocalError

        return fail, LocalError

    pairs = [raising(), raising()]
    for function, _ in pairs:
        function.compile(())
    caught = []
    for function, kind in pairs:
        try:
            function()
        except Exception as error:
            caught.append(type(error) is kind)
    return caught, [True, True]


def declared_locals():
    @njit("f4(f4[::1])", cache=True, locals={"result": numba.float32})
    def squares(values):
        result = 0.0
        for value in values:
            result += value * value
        return result

    return cached(lambda values: squares(values))(np.ones(3, np.float32)), 3.0


def callees_overloads():
    inner = njit(lambda x: 1 / x)
    middle = njit(lambda x: inner(x))
    outer = njit(cache=True, error_model="numpy")(lambda x: middle(x))
    return [divide(outer), str(inner.signatures), divide(inner)], ["inf", "[(float64,)]", "inf"]


CHANGING = 1


def frozen_callee():
    global CHANGING
    callee = njit(lambda: CHANGING)
    cached(lambda: callee())()
    CHANGING = 2
    return callee(), 1


def ufuncs_loops():
    double = vectorize(lambda x: 2 * x)
    cached(lambda x: double(x))(0.5)
    return double.types, ["d->d"]


@njit(cache=True, parallel=True)
def total(n):
    result = 0
    for i in prange(n):
        result += i
    return result


def machine_code():
    total(3)
    ((signature, result),) = total.overloads.items()
    callback = numba.cfunc("int64(int64)", cache=True)(lambda x: x)
    with warnings.catch_warnings(action="error"):
        found = [
            f"@{result.fndesc.mangled_name}(" in total.inspect_llvm(signature),
            f"{result.fndesc.mangled_name}:" in total.inspect_asm(signature),
            "digraph" in str(total.inspect_cfg(signature)),
            callback.native_name in callback.inspect_llvm(),
        ]
    return found, [True] * 4


def annotations():
    total(3)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        total.inspect_types()
        total.parallel_diagnostics(level=4)
    ((signature, result),) = total.overloads.items()
    found = [
        *(text in output.getvalue() for text in ("n = arg(0, name=n)  :: int64", "loop #")),
        "compiler_lock" in total.get_metadata(signature)["timers"],
        "arg.n" in result.fndesc.typemap,
        len(total.get_annotation_info()) == 1,
    ]
    return found, [True] * 5


class IntervalType(numba.types.Type):
    def __init__(self):
        super().__init__("Interval")


@extending.register_model(IntervalType)
class IntervalModel(extending.models.StructModel):
    def __init__(self, manager, kind):
        super().__init__(manager, kind, [("low", numba.int64)])


extending.make_attribute_wrapper(IntervalType, "low", "low")


def wrapped_attribute():
    """Numba's closure for the attribute holds its table of all the models used so far."""
    njit("int64(complex64[:])" if "early" in sys.argv else "int64(int8)")(lambda x: 0)
    kind = IntervalType()
    return len(
        njit(numba.int64(kind), cache=True, no_cpython_wrapper=True)(lambda x: x.low).signatures
    ), 1


@extending.intrinsic
def seven(typing):
    return numba.intp(), lambda *_: cgutils.intp_t(7)


def shared_llvm_type():
    """LLVM's types keep their text once any compile has asked for it."""
    if "early" in sys.argv:
        njit(lambda: np.ones(1))()
    return cached(lambda: seven())(), 7


def early():
    return None, None


def no_needless_import():
    def unused():
        import colorsys

        return colorsys

    def stub():
        raise NotImplementedError

    held = (each for each in "a"), unused
    extending.overload(stub)(lambda: held and (lambda: 1))
    return [cached(lambda: stub())(), "colorsys" in sys.modules], [1, False]


def dead_proxy():
    gone = weakref.proxy(set())

    def stub():
        raise NotImplementedError

    extending.overload(stub)(lambda: (lambda: 1) if gone is not None else None)
    return cached(lambda: stub())(), 1


def counted_overload():
    typed = []

    def stub():
        raise NotImplementedError

    @extending.overload(stub)
    def choose():
        typed.append(1)
        return lambda: 1

    return [njit(lambda: stub())(), typed], [1, [1]]


class Registering(compiler.CompilerBase):
    def define_pipelines(self):
        @compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
        class Idle(compiler_machinery.AnalysisPass):
            _name = "idle"

            def __init__(self):
                super().__init__()

            def run_pass(self, state):
                return False

        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(Idle, untyped_passes.IRProcessing)
        passes.finalize()
        return [passes]


def pass_made_by_a_pipeline():
    return njit(pipeline_class=Registering)(lambda x: x + 1)(1), 2


def sourceless_debug():
    namespace = {}
    exec(compile("def f(): pass", "<sourceless>", "exec"), namespace)
    with warnings.catch_warnings(record=True, action="always") as given:
        njit(cache=True, debug=True)(namespace["f"])()
    return [str(namespace["f"]) in str(each.message) for each in given], [True]


def sequential():
    return njit(cache=True, parallel=True)(lambda x: x + 1)


def warned():
    function = sequential()
    with warnings.catch_warnings(record=True, action="always") as given:
        function(1)
    code = function.py_func.__code__
    place = f'File "{os.path.relpath(code.co_filename)}", line '
    found = [[each.category.__name__, place in str(each.message)] for each in given]
    return found, [["NumbaPerformanceWarning", True]]


def warning_as_error():
    with warnings.catch_warnings(action="error", category=numba.NumbaPerformanceWarning):
        try:
            return sequential()(1), "raises"
        except numba.NumbaPerformanceWarning:
            return "raises", "raises"


@cached
def checked(x):
    if x < 0:
        raise ValueError("negative")
    if x == 0:
        raise ValueError("zero:", x)


def raised():
    lines = []
    for x in (-1, 0):
        try:
            cached(lambda x: checked(x))(x)
        except ValueError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            lines.append([frame.filename, linecache.getline(frame.filename, frame.lineno).strip()])
    texts = ['raise ValueError("negative")', 'raise ValueError("zero:", x)']
    return lines, [[__file__, text] for text in texts]


if __name__ == "__main__":
    run_cases(globals())
