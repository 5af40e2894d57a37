"""What the kernels of triton_kernels.py reach."""

import triton
import triton.language as tl

IMPORTED = tl.constexpr(101)
CONSTANT = tl.constexpr(102)
CAPTURED = tl.constexpr(103)
FOR_GLUON = tl.constexpr(104)
IN_PASSED = tl.constexpr(105)
DEFAULT = 106
TABLE = {"entry": 107}
IN_BUILTIN = 108
TYPE = tl.int8
ONE = 1
SYMBOL = "first_name"


class Settings:
    def __init__(self, number):
        self.number = number
        self.tags = frozenset({"in", "no", "fixed", "order"})


OBJECT = Settings(109)


@triton.jit
def callee():
    return 110


@triton.jit
def with_default(value: tl.constexpr = DEFAULT):
    return value


@triton.jit
def passed():
    return IN_PASSED


@triton.jit
def tagged():
    return 0


tagged.number = 112


@triton.constexpr_function
def computed():
    return TABLE["entry"]


@tl.core.builtin
def builtin(_semantic=None):
    return tl.constexpr(IN_BUILTIN)


@tl.core._aggregate
class Pair:
    first: tl.tensor

    @triton.constexpr_function
    def __init__(self, first):
        self.first = first

    @triton.jit
    def shifted(self):
        return self.first + 111
