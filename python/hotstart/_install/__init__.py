"""Switches the adapters on and off.

Every Python process of a job imports this package as it starts, so it imports nothing that the
interpreter has not loaded already, until a framework appears.
"""

from __future__ import annotations

import sys

from hotstart import _imports
from hotstart._install import compile_hook, inheritance, library, registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from hotstart.adapters import Hooks

# `install` takes the first. `adapters_off` takes any, as src/toolchain/compiler_names.hpp has them.
_COMPILERS = ("compilers", "gcc", "clang", "gfortran", "nvcc", "ptxas", "hipcc")

# The attribute of `sys` that the file of src/cli/enable_command.cpp sets.
_ENABLED = "_hotstart_enabled"

_installed: dict[str, _Installation] = {}
_warned_of: set[str] = set()


def install(*adapters: str) -> None:
    """Switches on the named adapters, or all, here and in the child processes started from now on.

    The name "compilers" stands for gcc, nvcc and their kin, when this process starts them.
    An adapter attaches when its framework is imported, before or after this call. Installing one
    again changes nothing, nor does a call under the setting `disable`. Raises UsageError for an
    unknown name or a bad setting.
    """
    import hotstart
    from hotstart._shared_cache import shared_cache

    known = registry.adapters()
    choices = {*known, "compilers"}
    for name in adapters:
        if name not in choices:
            raise hotstart.UsageError(
                f"there is no adapter named {name!r}; choose from {', '.join(sorted(choices))}"
            )
    if _is_disabled():  # A bad setting is an error now, and not a warning at the first compile.
        return
    shared_cache()
    names = set(adapters) or {inheritance.EVERY_ADAPTER}
    inheritance.pass_on(names)
    if names & {inheritance.EVERY_ADAPTER, "compilers"}:
        _install_compilers()
    _switch_on(names, known)


def uninstall() -> None:
    """Switches off every adapter, and restores the frameworks and the environment."""
    from hotstart._install import compilers
    from hotstart._shared_cache import shared_cache

    while _installed:
        _installed.popitem()[1].cancel()
    vars(sys).pop(_ENABLED, None)
    compile_hook.uninstall()
    compilers.uninstall()
    inheritance.withdraw()
    shared_cache.cache_clear()


def install_inherited() -> None:
    """Switches on the adapters that a parent process passed on."""
    if library.is_loadable():
        sys.modules["hotstart._native"].add_span("attach", "", 0)
        _switch_on(inheritance.inherited(), registry.adapters())


def install_at_start() -> None:
    """What `hotstart.pth` calls, in a job or after `hotstart enable`."""
    if hasattr(sys, _ENABLED):
        _switch_on({inheritance.EVERY_ADAPTER}, registry.adapters())
    # Our sitecustomize is the better place, since `sys.path` is whole by then.
    if inheritance.inherited() and not inheritance.has_startup_directory():
        install_inherited()


def _install_compilers() -> None:
    from hotstart._install import compilers

    if "compilers" not in _switched_off():
        compilers.install()


def _is_disabled() -> bool:
    from hotstart import _native

    return _native.settings_in_force()["disable"] == b"on"


def _switched_off() -> set[str]:
    """The names in the setting `adapters_off`. One that no adapter has gives one warning."""
    from hotstart import _native

    names = set(_native.settings_in_force()["adapters_off"].decode().replace(",", " ").split())
    if unknown := names and names - _warned_of - {*registry.adapters(), *_COMPILERS}:
        from hotstart._log import log

        _warned_of.update(unknown)
        log.warning(
            "hotstart: adapters_off names %s, but the adapters are %s",
            ", ".join(sorted(unknown)),
            ", ".join(sorted({*registry.adapters(), *_COMPILERS})),
        )
    return names


def _switch_on(names: set[str], known: dict[str, str]) -> None:
    if inheritance.EVERY_ADAPTER in names:
        compile_hook.install()
    for name, target in known.items():
        if name in names or inheritance.EVERY_ADAPTER in names:
            installation = _Installation(name, target)
            if _installed.setdefault(name, installation) is installation:
                _imports.watch(name, installation.attach)


class _Installation:
    """An adapter that is switched on. Its code is loaded only when its framework is."""

    def __init__(self, name: str, target: str) -> None:
        self._name = name
        self._target = target
        self._is_late = name in sys.modules
        self._hooks: Hooks | None = None

    def attach(self, _framework: ModuleType) -> None:
        if not (library.is_loadable() and library.has_valid_settings()):
            return
        import pkgutil

        from hotstart.adapters import Hooks

        def attach_unless_disabled(hooks: Hooks) -> None:
            # A process may have other settings than the one that passed the adapters on.
            is_off = self._name in _switched_off()
            if _is_disabled() or (is_off and self._name == "torch_xla"):
                inheritance.withdraw_xla_path()
            elif not is_off:
                pkgutil.resolve_name(self._target)(hooks)
            # Not sooner, or every command that any Python starts would load our library.
            if vars(sys).pop(_ENABLED, False) and not _is_disabled():
                _install_compilers()

        # The keys of the built-in adapters say whose they are.
        counted_as = "" if self._target.startswith("hotstart.") else self._name
        hooks = self._hooks = Hooks(self._name, counted_as=counted_as, is_late=self._is_late)
        hooks._attempt(attach_unless_disabled, hooks)

    def cancel(self) -> None:
        _imports.unwatch(self._name, self.attach)
        if self._hooks is not None:
            self._hooks.detach()
