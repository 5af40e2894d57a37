"""Cases that turn on a process's state: its settings, and what it has compiled or installed.

The arguments name the cases to run. A case returns its result and the right one.
"""

import os
import sys

import numba
import numba_spy  # noqa: F401
import numpy as np
from numba import njit
from numba.extending import register_jitable
from numba_library import SCALE
from numba_runner import cached, divide, run_cases


def out_of_bounds():
    try:
        cached(lambda values, i: values[i])(np.zeros(4)[:1], 2)
    except IndexError:
        return True, bool(numba.config.BOUNDSCHECK)
    return False, bool(numba.config.BOUNDSCHECK)


def adder(k):
    return njit(cache=True, _dbg_optnone=True)(lambda x: x + k)


def add_one():
    return adder(1)(0), 1


def add_two():
    return adder(2)(0), 2


def both_adders():
    one, two = adder(1), adder(2)
    return [one(0), two(0), *cached(lambda x: (one(x), two(x)))(0)], [1, 2, 1, 2]


CHANGING = 1
frozen_callee = njit(lambda: CHANGING)
frozen_helper = register_jitable(lambda: CHANGING)
reciprocal = njit(lambda x: 1 / x)


def freeze_callees():
    """Numba keeps each callee as it is compiled here, for the rest of the process."""
    numpy_model = njit(error_model="numpy")(lambda x: reciprocal(x))
    return [njit(lambda: frozen_callee() + frozen_helper())(), divide(numpy_model)], [2, "inf"]


def use_callees():
    global CHANGING
    CHANGING = 2
    results = cached(lambda: frozen_callee())(), cached(lambda: frozen_helper())()
    expected = [1, 1, "inf"] if "freeze_callees" in sys.argv else [2, 2, "raises"]
    if "freeze_by_any_caller" in sys.argv:
        expected[:2] = 1, 1
    return [*results, divide(cached(lambda x: reciprocal(x)))], expected


def freeze_by_any_caller():
    """It is another function in each process, but it leaves the callees the same."""
    number = os.getpid()
    njit(lambda: number + frozen_callee() + frozen_helper())()
    return None, None


def recompiled():
    global CHANGING
    function = cached(lambda: CHANGING)
    before = function()
    CHANGING += 1
    function.recompile()
    return function(), before + 1


def installed_late():
    import hotstart

    early, callee = cached(lambda: SCALE), njit("int64()")(lambda: SCALE)
    hotstart.install()
    return [early(), cached(lambda: callee())()], [SCALE, SCALE]


def uninstalled():
    import hotstart

    hotstart.install()
    function = cached(lambda x: SCALE * x)
    first = function(1)
    hotstart.uninstall()
    return [first, function(1.0)], [SCALE, float(SCALE)]


if __name__ == "__main__":
    run_cases(globals())
