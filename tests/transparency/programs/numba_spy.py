"""Reports each function that Numba compiles where it would have asked its cache."""

import re
import sys

import witness
from numba.core import compiler

_DECLINED = re.compile(r"Numba compiles (\S+) in each process, because (.*)", re.DOTALL)
_REASONS = {
    "address": "address",
    "is watching|is set": "switched off",
    "compiled apart": "lifted",
    "has effects": "effects",
    "": "undescribed",
}
_declined = {}
_nested = []  # For each compile in progress, those that have ended inside it.
_compile_extra = compiler.compile_extra


def _reason(name):
    for match in filter(None, map(_DECLINED.search, witness.said())):
        _declined[match[1]] = next(v for k, v in _REASONS.items() if re.search(k, match[2]))
    return _declined.get(name, "")


def compile_extra(typingctx, targetctx, func, *arguments, **keywords):
    caller = sys._getframe(1)
    is_inspection = caller.f_globals["__name__"].startswith("hotstart.")
    if not is_inspection:
        options = getattr(caller.f_locals.get("self"), "targetoptions", {})
        # An overload's code is compiled as a part of its caller.
        if caller.f_code.co_name != "_compile_core" or options.get("no_cpython_wrapper"):
            return _compile_extra(typingctx, targetctx, func, *arguments, **keywords)
    name = f"{func.__module__}.{func.__qualname__}"
    _reason(name)
    _nested.append([])
    try:
        result = _compile_extra(typingctx, targetctx, func, *arguments, **keywords)
    except BaseException:
        # Which callees it tries first can depend on addresses.
        compiles = [(each, "error") for each, _ in [*_nested.pop(), (name, "")]]
        raise
    else:
        compiles = [*_nested.pop(), (name, "inspected" if is_inspection else _reason(name))]
    finally:
        if _nested:
            _nested[-1] += compiles
        else:
            for each in compiles:
                witness.compiled(*each)
    return result


compiler.compile_extra = compile_extra
