"""Kernels. All files of one compile are one entry."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
import re
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._triton import inductor
from hotstart.adapters._triton.keys import kernel_key, named
from hotstart.adapters._triton.manager import GroupManager, Interceptor
from hotstart.adapters._triton.package import (
    COMPILER,
    JIT,
    KNOBS,
    reason_for_own_cache,
    wrap_everywhere,
)
from hotstart.adapters.kit.scoped import set_variable

# What CUDA and HIP say of a binary, as against of the device's state, such as being out of memory.
_REFUSAL = re.compile(r"kernel image|binary for gpu|ptx jit|symbol not found", re.IGNORECASE)

# What ends with the call that uses Triton's own cache, and why it does.
_left_to_triton = contextvars.ContextVar[tuple[contextlib.ExitStack, str] | None](
    "hotstart.triton.left", default=None
)


def attach(hooks: Hooks) -> ServedKernels:
    compiler = hooks.module(COMPILER)
    stock = hooks.expect(compiler, "compile", ("src", "target", "options"))
    hooks.expect(hooks.module(KNOBS).runtime, "add_stages_inspection_hook")
    interceptor = Interceptor(hooks, compiler, GroupManager)
    served = ServedKernels(hooks)

    def compile_kernel(original: Original, *args: Any, **kwargs: Any) -> Any:
        call = functools.partial(original, *args, **kwargs)
        if why := reason_for_own_cache(hooks):
            with contextlib.ExitStack() as stack, set_variable(_left_to_triton, (stack, why)):
                return interceptor.bypass(call)
        kernel, manager = interceptor.run(call)
        if manager is not None and manager.entry is not None:
            try:
                manager.give_warnings()
            except Warning:  # A filter makes it an error, which must come from the compile.
                return interceptor.bypass(call)
            again = functools.partial(hooked, *args, **kwargs) if manager.is_hit else None
            served.add(kernel, _Origin(manager.key, manager.entry, again))
            inductor.lay_out(hooks, kernel, manager.entry)
        return kernel

    def get_cache_key(
        original: Original, src: Any, backend: Any, backend_options: Any, env_vars: Any
    ) -> Any:
        """The kernel's `hash` follows from this, so two of our keys never share a folder."""
        # First, since it is also Triton's check of the kernel's globals, which raises only once.
        tritons = original(src, backend, backend_options, env_vars)
        if interceptor.is_running:
            key = kernel_key(hooks, src, backend, backend_options)
            if not isinstance(key, str):
                interceptor.set_key(key)
                return key.hex()
            interceptor.count_bypass(_name_of(src), key)
        return tritons

    def make_ir(original: Original, src: Any, *args: Any, **kwargs: Any) -> Any:
        """A compile's first step. A hit in Triton's own cache does not come here."""
        if (left := _left_to_triton.get()) is not None:
            stack, why = left
            stack.enter_context(hooks.cache.bypass(_name_of(src), why))
        return original(src, *args, **kwargs)

    def do_compile(original: Original, function: Any, *args: Any, **kwargs: Any) -> Any:
        """A function keeps the `compile` of its first launch, which may be from before now."""
        if function.compile is not hooked and inspect.unwrap(function.compile) is stock:
            function.compile = compiler.compile
        return original(function, *args, **kwargs)

    parameters = ("src", "backend", "backend_options", "env_vars")
    hooks.wrap(compiler, "get_cache_key", get_cache_key, parameters)
    for kind in (compiler.ASTSource, compiler.IRSource):
        hooks.wrap(kind, "make_ir", make_ir, ("self",))
    hooks.wrap(hooks.module(JIT).JITFunction, "_do_compile", do_compile, ("self",))
    hooked = wrap_everywhere(hooks, compiler, "compile", compile_kernel)
    return served


def _name_of(src: Any) -> hotstart.Key:
    return named(hotstart.Key("triton.kernel", function=src.name), src)


class _Origin(NamedTuple):
    key: hotstart.Key
    entry: hotstart.Entry
    compile_again: Callable[[], Any] | None  # None unless the kernel was a hit.


class ServedKernels:
    """Holds each kernel's entry, and so its files, for as long as the kernel lives."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._origins: weakref.WeakKeyDictionary[Any, _Origin] = weakref.WeakKeyDictionary()

    def add(self, kernel: Any, origin: _Origin) -> None:
        self._origins[kernel] = origin

    def watch_loader(self, stub: Any) -> None:
        """Hooks the function that hands binaries to the GPU's driver, if this stub has it.

        Its caller, `CompiledKernel._init_handles`, runs at every launch and so is left alone.
        """
        if inspect.isbuiltin(getattr(stub, "load_binary", None)):
            self._hooks.wrap(stub, "load_binary", self._load_binary)

    def _load_binary(self, original: Original, *args: Any) -> Any:
        try:
            return original(*args)
        except RuntimeError as error:
            name, binary, _, *rest = args
            kernels = (reference() for reference in self._origins.keyrefs())
            kernel = next((k for k in kernels if k is not None and k.kernel is binary), None)
            if kernel is None or not _REFUSAL.search(str(error)):
                raise
            origin = self._origins[kernel]
            self._hooks.cache.reject(origin.key, f"the GPU's driver refused it: {error}")
            if origin.compile_again is None:
                raise
        fresh = origin.compile_again()
        for part in ("asm", "kernel", "metadata", "metadata_group", "packed_metadata"):
            setattr(kernel, part, getattr(fresh, part))
        self._origins[kernel] = self._origins.get(fresh, origin)._replace(compile_again=None)
        return original(name, kernel.kernel, kernel.metadata.shared, *rest)
