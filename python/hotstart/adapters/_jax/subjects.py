"""Where the user's function is, since JAX gives one name to the programs of all lambdas."""

import contextvars
import os
import sys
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
    if function and path and not path.startswith(sys.modules["jax"].__path__[0] + os.sep):
        subject = in_file("", function.func_name, path, function.func_lineno)
    with set_variable(_subject, subject):
        return original(lowered, *args, **kwargs)
