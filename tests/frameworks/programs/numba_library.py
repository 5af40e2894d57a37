from numba import njit

SCALE = 2


@njit(cache=True)
def scaled(x):
    return SCALE * x
