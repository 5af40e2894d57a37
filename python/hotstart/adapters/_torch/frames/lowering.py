"""Puts off the import of Inductor's lowering and code generators, which only a compile needs.

torch imports them for a few small purposes on the way to a hit. A copy of each such function runs
instead, whose `import` statements get a stand-in for as long as the real module is not loaded.
"""

import builtins
import contextvars
import functools
import importlib
import re
import sys
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.frames.names import Names
from hotstart.adapters._torch.inductor import AUTOGRAD_CACHE, CODECACHE, COMPILE_FX, CONFIG
from hotstart.adapters.kit.foreign import is_foreign

# Among Inductor's `extern_kernels`, these are torch's functions of the same names.
PLAIN_KERNELS = ("addmm", "baddbmm", "bmm", "convolution", "mm")
# Code for a GPU, a wrapper in C++, and a name in Inductor that is not imported.
_NEEDS_MORE = re.compile(r"async_compile\.(?!cpp|wait)|CppWrapper|(?<!from )torch\._inductor\.")

# Set during the call of the backend with a probe. It has the namespaces of the custom operators.
namespaces = contextvars.ContextVar[set[str] | None]("hotstart.torch.namespaces", default=None)


def load() -> None:
    importlib.import_module(COMPILE_FX)


def attach(hooks: Hooks) -> None:
    """Call it before any other hook wraps these functions."""
    torch, names = hooks.module("torch"), Names(hooks)

    def copy_for_probes(module: str, path: str, others: Any = lambda *_: {}) -> None:
        """`others` gives the globals that the copy has otherwise."""

        def hook(imported: ModuleType) -> None:
            *owners, name = path.split(".")
            owner = functools.reduce(hooks.expect, owners, imported)
            function = hooks.expect(owner, name)

            def wrapper(original: Original, *args: Any, **kwargs: Any) -> Any:
                if namespaces.get() is None or type(function) is not FunctionType:
                    return original(*args, **kwargs)
                return _copy_of(function, others(imported, *args))(*args, **kwargs)

            hooks.wrap(owner, name, wrapper)

        hooks.when_imported(module, hook)

    copy_for_probes(CODECACHE, "FxGraphHashDetails.__init__", _registered_backends)
    copy_for_probes(AUTOGRAD_CACHE, "AOTAutogradCacheDetails.get_triton_source_codes_from_gm")
    copy_for_probes(CODECACHE, "FxGraphCache.cache_hit_post_compile")
    copy_for_probes(CODECACHE, "_reload_python_module", _prepare_for)
    hooks.when_imported(CONFIG, functools.partial(_spare_the_choices, hooks))

    def settings(original: Original, backend: Any) -> Any:
        config = importlib.import_module(CONFIG)
        is_other_device = torch._C._get_privateuse1_backend_name() != "privateuseone"
        if COMPILE_FX in sys.modules or is_other_device or backend.config.keys() - config._config:
            return original(backend)
        names.offer()
        with config.patch(backend.config):
            unsaved = {name: getattr(config, name) for name in config._save_config_ignore}
            return config.get_serializable_config_copy() | unsaved

    hooks.wrap(torch._TorchCompileInductorWrapper, "get_compiler_config", settings, ("self",))


def _spare_the_choices(hooks: Hooks, config: ModuleType) -> None:
    """Each key asks for the program's heuristics. It has none unless it has imported their base."""
    name = "_cache_config_serializer"
    original = hooks.expect(config, name)

    def serialize(settings: dict[str, object]) -> None:
        if "torch._inductor.choices" in sys.modules or settings.get("inductor_choices_class"):
            original(settings)

    vars(config)[name] = serialize  # The module lets only settings be assigned.
    hooks.on_detach(lambda: vars(config).update({name: original}))


def _copy_of(function: FunctionType, names: dict[str, object]) -> FunctionType:
    scope = (
        function.__globals__ | names | {"__builtins__": vars(builtins) | {"__import__": _import}}
    )
    return FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)


def _import(name: str, scope: Any = None, _: Any = None, members: Any = (), level: int = 0) -> Any:
    whole = resolve_name("." * level + name, scope["__package__"]) if level else name
    if members and whole not in sys.modules:
        if whole == "torch._inductor.graph" and members == ("GraphLowering",):
            return SimpleNamespace(GraphLowering=SimpleNamespace(save_output_code=None))
        if whole == "torch._inductor.select_algorithm" and members == ("extern_kernels",):
            kernels = {each: getattr(sys.modules["torch"], each) for each in PLAIN_KERNELS}
            return SimpleNamespace(extern_kernels=SimpleNamespace(**kernels))
        if (
            whole == "torch._inductor.codegen.wrapper"
        ):  # Functions for the program's Triton kernels.
            return SimpleNamespace(**{m: functools.partial(_call, whole, m) for m in members})
    return __import__(name, scope, None, members, level)


def _call(module: str, function: str, *args: object) -> object:
    return getattr(importlib.import_module(module), function)(*args)


def _registered_backends(codecache: Any, *_: object) -> dict[str, object]:
    """Without torch's own, which its version stands for, and which it would import to register."""
    tables = ("custom_backend_passes", "custom_backend_codegen_configs")
    names: dict[str, object] = {
        name: {k: v for k, v in getattr(codecache, name).items() if v is not None}
        for name in tables
    }
    overrides = codecache.device_op_overrides_dict.items()
    names["device_op_overrides_dict"] = {k: v for k, v in overrides if is_foreign(v)}
    return names | {"init_backend_registration": lambda: None}


def _prepare_for(_codecache: Any, _key: str, path: str) -> dict[str, object]:
    """A graph's code may call kernels and operators that only the lowering defines."""
    text = Path(path).read_text()
    kernels = set(re.findall(r"extern_kernels\.(\w+)", text)).difference(PLAIN_KERNELS)
    used = set(re.findall(r"torch\.ops\.(\w+)", text))
    if kernels or used - {"aten", *(namespaces.get() or ())} or _NEEDS_MORE.search(text):
        load()
    return {}
