"""The keys of kernels, and the fields that autotuning shares with them."""

import os
from types import SimpleNamespace
from typing import Any

import hotstart
from hotstart.adapters import Hooks
from hotstart.adapters._triton.package import CACHE, COMPILER
from hotstart.adapters._triton.patches import patches
from hotstart.adapters._triton.settings import settings
from hotstart.adapters._triton.source import describe, describe_argument, kernel_fields
from hotstart.adapters.kit.code import subject_of
from hotstart.adapters.kit.process import log

_reported: set[str] = set()


def kernel_key(hooks: Hooks, src: Any, backend: Any, options: Any) -> hotstart.Key | str:
    """Or else what the kernel reaches that no key can describe."""
    try:
        fields = toolchain_fields(hooks, backend)
        if type(src).hash is hooks.module(COMPILER).ASTSource.hash:
            fields |= _source_fields(src)
        else:
            fields |= {"function": src.name, "source": src.hash(), "language": src.ext}
        fields |= {f"option.{name}": _option(name, value) for name, value in vars(options).items()}
    except TypeError as error:
        report_undescribed(src.name, error)
        return str(error)
    return named(hotstart.Key("triton.kernel", **fields), src)


def named(key: hotstart.Key, src: Any) -> hotstart.Key:
    """Many modules have a kernel of the same name. One that is given as IR has no function."""
    function = getattr(getattr(src, "fn", None), "fn", None)
    return key.about(subject_of(src.name, getattr(function, "__code__", None)))


def toolchain_fields(hooks: Hooks, backend: Any) -> dict[str, Any]:
    """Raises TypeError if a setting or a patch cannot be described."""
    target = backend.target
    return {
        **triton_fields(hooks),
        "target": f"{target.backend}:{target.arch}:{target.warp_size}",
        "assembler": backend.hash(),
        **{f"env.{name}": value for name, value in settings().items()},
        **{f"patch.{place}": value for place, value in patches().items()},
    }


def triton_fields(hooks: Hooks) -> dict[str, Any]:
    return {
        "triton": hooks.module("triton").__version__,
        "triton_build": hooks.module(CACHE).triton_key(),
    }


def report_undescribed(name: str, error: TypeError) -> None:
    if name not in _reported:
        _reported.add(name)
        log.warning("hotstart: the kernel %s is not cached: %s", name, error)


def _source_fields(src: Any) -> dict[str, Any]:
    names = src.fn.arg_names
    by_name = {names[path[0]]: value for path, value in src.constants.items() if len(path) == 1}
    symbol = src.fn.repr(SimpleNamespace(constants=by_name, signature=src.signature))

    def place(path: tuple[int, ...]) -> str:
        return ".".join((names[path[0]], *map(str, path[1:])))

    known = ("fn", "name", "signature", "constants", "attrs")
    return {
        "function": src.name,
        "symbol": symbol.rpartition(".")[2],
        **kernel_fields(src.fn),
        "language": describe({name: v for name, v in vars(src).items() if name not in known}),
        **{f"signature.{name}": describe(kind) for name, kind in src.signature.items()},
        **{f"constant.{place(at)}": describe_argument(each) for at, each in src.constants.items()},
        "attributes": repr(sorted(src.attrs.items())),
    }


def _option(name: str, value: Any) -> Any:
    if name == "extern_libs" and value:
        return [[library, _content(path)] for library, path in dict(value).items()]
    if name == "ir_override" and value:
        return [os.path.splitext(value)[1], _content(value)]
    return describe(value)


def _content(path: str) -> hotstart.File | None:
    """If the file is missing, the error is Triton's to give."""
    return hotstart.File(path) if os.path.isfile(path) else None
