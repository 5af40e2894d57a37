"""The user's function or model that a graph or a kernel is compiled for."""

import functools
import sys
from types import FunctionType
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit.code import subject_of
from hotstart.adapters.kit.spans import span

# By Dynamo's numbers for frames, which it still knows when a backward graph is lowered later.
_names: dict[int, str] = {}


def attach(hooks: Hooks) -> None:
    parameters = ("code", "globals", "locals")
    hooks.wrap_later("torch._dynamo.convert_frame", "_compile", _compile, parameters)


def named(key: hotstart.Key, remark: str = "") -> hotstart.Key:
    """That key, about the frame that is being compiled."""
    name = current()
    return key if name is None else key.about(name + remark)


def current() -> str | None:
    compile_id = sys.modules["torch"]._guards.CompileContext.current_compile_id()
    return _names.get(getattr(compile_id, "frame_id", -1))


def _compile(original: Original, *args: Any, **kwargs: Any) -> Any:
    code, _, variables = args[:3]
    name = subject_of(code.co_qualname, code)
    # A model often comes through a wrapper, whose name would say nothing.
    if "<locals>" in name:
        for value in (variables.get("self"), variables.get("fn")):
            if issubclass(type(value), sys.modules["torch"].nn.Module):
                name = type(value).__name__
            elif type(value) is functools.partial and type(value.func) is FunctionType:
                name = subject_of(value.func.__qualname__, value.func.__code__)
    _names[kwargs["compile_id"].frame_id] = name
    with span("trace", f"torch {name}"):
        return original(*args, **kwargs)
