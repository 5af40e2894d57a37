"""One adapter's recorded patches to one framework."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

import hotstart
from hotstart import _imports
from hotstart._log import log as _log
from hotstart._shared_cache import shared_cache

_ABSENT: Any = object()

Original = Callable[..., Any]
"""The type of a wrapper's first argument."""


class MisfitError(Exception):
    """The framework is not shaped as its adapter expects."""


class Hooks:
    """What an adapter is given: the cache, and the means to make patches that can be undone.

    If attaching raises, all of the adapter's patches are undone, with one warning, and the
    framework runs on its own cache.
    """

    def __init__(self, name: str, *, counted_as: str = "", is_late: bool = True) -> None:
        self._name = name
        self._is_late = is_late
        self._counted_as = counted_as
        self._undo: list[Callable[[], object]] = []
        self._attached = True
        self._fault_reported = False
        self._misfit: str | None = None
        # Empty for an adapter's own hooks, which then have its features.
        self._feature = ""
        self._features: list[Hooks] = []
        self._tested: Sequence[str] = ()

    @property
    def cache(self) -> hotstart.Cache:
        """The cache that all adapters of this process share. It is opened at first use."""
        return shared_cache().for_adapter(self._counted_as) if self._counted_as else shared_cache()

    def feature(
        self,
        name: str,
        attach: Callable[[Hooks], object],
        *,
        tested: Sequence[str] = (),
        needs: Sequence[Hooks] = (),
    ) -> Hooks:
        """Calls `attach` with hooks of the feature's own, and returns those.

        If they do not fit, then or at a later import, only this feature is undone, along with those
        that need it. `tested` names the framework's versions, for `hotstart doctor`.
        """
        hooks = Hooks(self._name, counted_as=self._counted_as, is_late=self._is_late)
        hooks._feature, hooks._tested = name, tested
        self._features.append(hooks)
        self.on_detach(hooks.detach)
        for needed in needs:
            needed.on_detach(functools.partial(hooks._lose, needed))
        hooks._attempt(attach, hooks)
        return hooks

    def module(self, name: str) -> Any:
        """Returns a module that the framework has already imported, or raises MisfitError."""
        module = sys.modules.get(name)
        if module is None:
            raise MisfitError(f"there is no module {name}")
        return module

    def saw_import_of(self, package: str) -> bool:
        """Whether the adapter attached as that package's import ended, before any use of it."""
        return package == self._name and not self._is_late

    def expect(self, owner: object, name: str, parameters: Sequence[str] = ()) -> Any:
        """Returns `owner.name`, or raises MisfitError.

        Its first parameters must have the names in `parameters`, `self` and `cls` included.
        """
        found = getattr(owner, name, _ABSENT)
        if found is _ABSENT:
            raise MisfitError(f"there is no {_describe(owner, name)}")
        if parameters:
            try:
                actual = list(inspect.signature(getattr(found, "__func__", found)).parameters)
            except (TypeError, ValueError):
                raise MisfitError(f"{_describe(owner, name)} is not a function") from None
            if actual[: len(parameters)] != list(parameters):
                raise MisfitError(
                    f"{_describe(owner, name)} takes ({', '.join(actual)}), "
                    f"not ({', '.join(parameters)})"
                )
        return found

    def replace(self, owner: object, name: str, value: object) -> None:
        """Sets `owner.name`, which must exist, until the adapter is detached."""
        current = self.expect(owner, name)
        # A class must get back its descriptor, or nothing if it only inherited the name.
        previous = vars(owner).get(name, _ABSENT) if isinstance(owner, type) else current

        def restore() -> None:
            now = vars(owner).get(name) if isinstance(owner, type) else getattr(owner, name, None)
            if now is not value:
                return  # A later patch, by someone else, stays.
            if previous is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, previous)

        setattr(owner, name, value)
        self.on_detach(restore)

    def wrap(
        self,
        owner: object,
        name: str,
        wrapper: Callable[..., Any],
        parameters: Sequence[str] = (),
    ) -> Callable[..., Any]:
        """Sends calls of `owner.name` to `wrapper(original, *args, **kwargs)`.

        What `original` raises passes unchanged, and so does MissError. Any other exception is the
        adapter's fault: it is reported, and the caller gets the outcome of `original`, which is
        called if the wrapper had not called it.

        Returns the new function, to `replace` copies that other modules imported by name.
        """
        original = self.expect(owner, name, parameters)
        descriptor: Any = isinstance(owner, type) and inspect.getattr_static(owner, name, None)
        if isinstance(descriptor, classmethod):
            original = descriptor.__func__

        @functools.wraps(original)
        def hooked(*args: Any, **kwargs: Any) -> Any:
            if not self._attached:
                return original(*args, **kwargs)
            call = _WatchedCall(original)
            try:
                try:
                    return wrapper(call, *args, **kwargs)
                except Exception as error:
                    if error is call.error or isinstance(error, hotstart.MissError):
                        raise
                    self.report_fault(error)
                if call.error is not None:
                    raise call.error
                return original(*args, **kwargs) if call.result is _ABSENT else call.result
            finally:
                call.error = None  # Its traceback holds this frame.

        is_decorated = isinstance(descriptor, classmethod | staticmethod)
        self.replace(owner, name, type(descriptor)(hooked) if is_decorated else hooked)
        return hooked

    def wrap_later(
        self, module: str, path: str, wrapper: Callable[..., Any], parameters: Sequence[str] = ()
    ) -> None:
        """`wrap`, once that module has been imported. `path` is `function` or `Class.method`."""
        *owners, name = path.split(".")

        def attach(imported: ModuleType) -> None:
            self.wrap(functools.reduce(self.expect, owners, imported), name, wrapper, parameters)

        self.when_imported(module, attach)

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Reports and suppresses any exception of the block but MissError.

        It is for an adapter's own code where `wrap` does not cover it.
        """
        try:
            yield
        except Exception as error:
            if isinstance(error, hotstart.MissError):
                raise
            self.report_fault(error)

    def when_imported(self, module: str, attach: Callable[[Any], object]) -> None:
        """Calls `attach` with that module as soon as it has been imported, which may be now.

        Ask for all modules at the start: one whose import is under way counts as imported. To a
        feature, one that the framework lacks is a misfit, as `attach` would never be called.
        """
        if self._feature and _is_missing(module):
            raise MisfitError(f"there is no module {module}")
        stage = functools.partial(self._attempt, attach)
        self.on_detach(lambda: _imports.unwatch(module, stage))
        _imports.watch(module, stage)

    def when_each_imported(
        self, is_wanted: Callable[[str], bool], attach: Callable[[Any], object]
    ) -> None:
        """`when_imported`, for every module whose name is wanted."""
        stage = functools.partial(self._attempt, attach)
        self.on_detach(lambda: _imports.unwatch("", stage))
        _imports.watch_each(is_wanted, stage)

    def on_detach(self, undo: Callable[[], object]) -> None:
        """Calls `undo` when the adapter is detached, in reverse order with the patches."""
        self._undo.append(undo)
        if not self._attached:
            self.detach()

    def _attempt(self, attach: Callable[[Any], object], argument: object) -> None:
        if not self._attached:
            return
        try:
            attach(argument)
        except Exception as error:
            if not self._attached:
                return
            self._misfit = str(error) if isinstance(error, MisfitError) else repr(error)
            self.detach()
            version = getattr(sys.modules.get(self._name), "__version__", "as installed")
            _log.warning(
                "hotstart: the adapter does not fit %s %s, which will use its own cache%s: %s",
                self._name,
                version,
                f" for {self._feature}" if self._feature else "",
                self._misfit,
            )

    def _lose(self, needed: Hooks) -> None:
        if self._attached and needed._misfit:
            self._misfit = f"it needs the hooks for {needed._feature}"
        self.detach()

    def detach(self) -> None:
        """Undoes every patch, in reverse order."""
        self._attached = False
        while self._undo:
            with self.guard():
                self._undo.pop()()

    def report_fault(self, error: Exception) -> None:
        """For an error of the adapter's own that it has caught. The first is a warning."""
        if not self._fault_reported:
            self._fault_reported = True
            _log.warning(
                "hotstart: the %s adapter failed, and the job goes on without its help: %r",
                self._name,
                error,
            )
        _log.debug("the %s adapter failed", self._name, exc_info=error)


class _WatchedCall:
    """A framework's function, and the outcome of its latest call."""

    __slots__ = ("_function", "error", "result")

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.result = _ABSENT
        self.error: Exception | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self.result, self.error = _ABSENT, None
        try:
            self.result = self._function(*args, **kwargs)
        except Exception as error:
            self.error = error
            raise
        return self.result


def _is_missing(module: str) -> bool:
    """Whether it lies in a package that is imported, and has no file there. Imports nothing."""
    if module in sys.modules:
        return False
    name, *parts = module.split(".")
    places = getattr(sys.modules.get(name), "__path__", None)
    if places is None:
        return False
    for part in parts:
        spec = PathFinder.find_spec(part, list(places or ()))
        if spec is None:
            return True
        # A namespace package's own list would look for its parent, which may not be imported.
        places = getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations)
    return False


def _describe(owner: object, name: str) -> str:
    return f"{getattr(owner, '__name__', type(owner).__name__)}.{name}"
