"""Where the user's function is, since JAX gives one name to the programs of all lambdas."""

import contextvars
import functools
import os
import sys
import traceback
from types import MethodType
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit.code import in_file
from hotstart.adapters.kit.scoped import set_variable

_subject = contextvars.ContextVar("subject", default="")


def attach(hooks: Hooks) -> None:
    lowered = hooks.expect(hooks.module("jax._src.interpreters.pxla"), "MeshComputation")
    hooks.wrap(lowered, "compile", _compile, ("self",))


def named(key: hotstart.Key) -> hotstart.Key:
    """That key, about the function that is being compiled."""
    return key.about(_subject.get())


def title_of(key: hotstart.Key) -> str:
    return f"{key.name} {_subject.get()}".rstrip()


def _compile(original: Original, lowered: Any, /, *args: Any, **kwargs: Any) -> Any:
    function = getattr(lowered.compile_args.get("all_args_info"), "debug_info", None)
    path, subject = getattr(function, "func_filename", None), ""
    if function and not (path or "").startswith(sys.modules["jax"].__path__[0] + os.sep):
        name = function.func_name
        subject = in_file(_class_of(name), name, path or "", function.func_lineno)
    with set_variable(_subject, subject):
        return original(lowered, *args, **kwargs)


def _class_of(name: str) -> str:
    """For a method or a callable object, of which JAX's name says little. Only its call has it."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    call = next((each for each in frames if each.f_code.co_name == "cache_miss"), None)
    function = call and call.f_locals.get("fun")
    while type(function) is functools.partial:
        function = function.func
    if type(function) is MethodType and function.__name__ == name:
        owner = function.__self__
        return f"of {(owner if isinstance(owner, type) else type(owner)).__name__}"
    is_object = name == "<unknown>" and callable(function) and not hasattr(function, "__name__")
    return f"of {type(function).__name__}" if is_object else ""
