"""A Numba function with a callee in another file."""

import numba_library
import numba_spy  # noqa: F401
import numpy as np
import probe
from numba import njit


@njit(cache=True)
def total(values):
    result = 0.0
    for value in values:
        result += numba_library.scaled(value)
    return result


values = np.arange(8.0)
probe.run(lambda: total(values), lambda: numba_library.SCALE * values.sum(), plain=float)
