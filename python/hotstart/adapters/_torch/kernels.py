"""The shared libraries that Inductor builds with g++: CPU kernels and C++ wrappers.

A library is built in the claim's scratch directory and loaded from the store. Inductor's own place
for it, where any file is trusted, is neither read nor written.
"""

import contextvars
import functools
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.header import Headers
from hotstart.adapters._torch.inductor import CODECACHE, CPP_BUILDER, caches_are_disabled
from hotstart.adapters._torch.subjects import named
from hotstart.adapters._torch.toolchain import Toolchain
from hotstart.adapters.kit.audits import same_binary
from hotstart.adapters.kit.compiler import own_compilers
from hotstart.adapters.kit.torch_state import is_packaging_kernels

_LIBRARY = "kernel.so"


@dataclass(frozen=True)
class _Recipe:
    """How one library is made: each CppBuilder with its command, writing to relative paths."""

    key: hotstart.Key
    steps: list[tuple[Any, list[str]]]


@dataclass(frozen=True)
class _Library:
    target: str  # Where Inductor believes it to be.
    recipe: _Recipe
    entry: hotstart.Entry


class _Handover(threading.local):
    """Inductor always asks for a library's build just before it loads it, on the same thread."""

    library: _Library | None = None


class Kernels:
    def __init__(self, hooks: Hooks, toolchain: Toolchain, headers: Headers) -> None:
        self._hooks = hooks
        self._toolchain = toolchain
        self._headers = headers
        self._awaiting_load: dict[str, _Library] = {}
        self._handover = _Handover()
        hooks.when_imported(CODECACHE, self._hook)

    def _hook(self, codecache: Any) -> None:
        hooks, code_cache = self._hooks, codecache.CppCodeCache
        cpp_builder = hooks.module(CPP_BUILDER)
        hooks.expect(cpp_builder, "run_compile_cmd", ("cmd_line", "cwd"))
        hooks.expect(cpp_builder.CppBuilder, "get_command_line", ("self",))
        hooks.expect(cpp_builder.CppBuilder, "get_target_file_path", ("self",))
        parameters = ("cls", "main_code", "device_type", "submit_fn")
        hooks.wrap(code_cache, "load_async", self._load_async, parameters)
        hooks.wrap(codecache, "_worker_compile_cpp", self._compile, ("lock_path", "cpp_builders"))
        hooks.wrap(code_cache, "_load_library", self._load_library, ("cls", "path", "key"))

    def _is_left_to_inductor(self) -> bool:
        return is_packaging_kernels() or caches_are_disabled(self._hooks)

    def _load_async(
        self,
        original: Original,
        cls: type,
        main_code: str,
        device_type: str = "cpu",
        submit_fn: Callable[[Callable[[], object]], object] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        if submit_fn is not None:
            submit_fn = functools.partial(_submit_with_settings, submit_fn)
        load = functools.partial(original, cls, main_code, device_type, submit_fn, *args, **kwargs)
        if self._is_left_to_inductor():
            return load()
        with self._headers.deferred():
            return load()

    def _compile(self, original: Original, lock_path: str, cpp_builders: Sequence[Any]) -> None:
        stock_build = own_compilers()(functools.partial(original, lock_path, cpp_builders))
        target = cpp_builders[-1].get_target_file_path()
        if target.endswith((".gch", ".pch")):
            self._headers.build(stock_build, lock_path, Path(target))
            return
        library = self._awaiting_load.get(target)
        if library is None and not self._is_left_to_inductor():
            recipe = self._recipe(cpp_builders)
            if recipe is not None and (entry := self._get_or_build(recipe)) is not None:
                library = self._awaiting_load[target] = _Library(target, recipe, entry)
        self._handover.library = library
        if library is None:
            stock_build()

    def _load_library(self, original: Original, cls: type, path: str, key: str) -> Any:
        library, self._handover.library = self._handover.library, None
        self._awaiting_load.pop(path, None)
        if library is None or library.target != path:
            return original(cls, path, key)
        try:
            return original(cls, str(library.entry.path(_LIBRARY)), key)
        except (ImportError, OSError) as error:
            self._hooks.cache.reject(library.recipe.key, f"it cannot be loaded: {error}")
        except hotstart.Error as error:  # The entry is sound, but no place takes it as a file.
            self._hooks.report_fault(error)
        # The fault may lie with the entry or with the store's place, so Inductor builds its own.
        for builder, _ in library.recipe.steps:
            Path(builder.get_target_file_path()).unlink(missing_ok=True)
            with own_compilers():
                builder.build()
        return original(cls, path, key)

    def _recipe(self, builders: Sequence[Any]) -> _Recipe | None:
        """None for a library that is linked to other files, or whose headers cannot be found."""
        *objects, target = (builder.get_target_file_path() for builder in builders)
        outputs = {path: f"{i}.o" for i, path in enumerate(objects)} | {target: _LIBRARY}
        steps, flags, sources, headers = [], [], [], []
        for builder in builders:
            compiler, arguments = self._toolchain.arguments(builder)
            arguments = [outputs.get(word, word) for word in arguments]
            steps.append((builder, compiler + arguments))
            for word in arguments:
                if not os.path.isabs(word):
                    flags.append(word)
                elif word.endswith(".cpp"):
                    flags.append("<source>")
                    sources.append(Path(word).read_bytes())
                else:
                    return None
            if any(map(os.path.isabs, arguments)):
                headers.append(self._toolchain.includes(compiler, _reading(arguments), sources[-1]))
        if None in headers:
            return None
        fields = {"function": hotstart.Key("source", of=sources).digest, "headers": headers}
        return _Recipe(named(self._toolchain.key("torch.kernel", compiler, flags, **fields)), steps)

    def _get_or_build(self, recipe: _Recipe) -> hotstart.Entry | None:
        """None if the build failed. Inductor then tries, so any error names files that exist."""
        with self._toolchain.stopwatch.running(), self._hooks.cache.claim(recipe.key) as claim:
            if claim.entry is not None:
                return claim.entry
            try:
                for builder, command in recipe.steps:
                    self._toolchain.run(self._headers.resolve(builder, command), claim.scratch)
            except Exception:
                return None
            built = {_LIBRARY: claim.scratch / _LIBRARY}
            return claim.publish(hotstart.Files(built, compare_with=same_binary))


def _reading(arguments: list[str]) -> list[str]:
    """A command's flags without its source and its output."""
    output = arguments.index("-o")
    return [
        word for word in arguments[:output] + arguments[output + 2 :] if not os.path.isabs(word)
    ]


def _submit_with_settings(
    submit: Callable[[Callable[[], object]], object], task: Callable[[], object]
) -> object:
    """Inductor's settings live in the context, which its pool's threads do not inherit."""
    return submit(functools.partial(contextvars.copy_context().run, task))
