"""Counts Numba's real compiles of the functions in this directory, and of gufuncs' loops."""

import os

import probe
from numba.core import compiler
from numba.np.ufunc.wrappers import _GufuncWrapper

_compile_extra = compiler.compile_extra
_build_wrapper = _GufuncWrapper._build_wrapper


def compile_extra(typingctx, targetctx, func, *arguments, **keywords):
    if func.__code__.co_filename.startswith((os.path.dirname(__file__), "<sourceless>")):
        probe.compiling(func.__qualname__)
    return _compile_extra(typingctx, targetctx, func, *arguments, **keywords)


def build_wrapper(self, *arguments):
    if not self.is_parfors:
        probe.compiling(f"loop of {self.py_func.__qualname__}")
    return _build_wrapper(self, *arguments)


compiler.compile_extra = compile_extra
_GufuncWrapper._build_wrapper = build_wrapper
