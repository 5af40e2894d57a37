"""The warnings that a compile gave, so that a hit can give them again."""

import contextlib
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple


class Given(NamedTuple):
    """A warning in parts, since Numba's classes rewrite the text that they are made with."""

    category: type[Warning]
    args: tuple[object, ...]
    attributes: dict[str, object]
    file: str
    line: int
    module: str | None

    def give(self, retell: Callable[[str], str] = str) -> None:
        message = self.category.__new__(self.category)
        message.args = tuple(retell(each) if type(each) is str else each for each in self.args)
        vars(message).update(self.attributes)
        _warn(message, self.file, self.line, self.module)


class _Recorder:
    """It stands in a filter for the pattern of the text, to match in one thread only."""

    def __init__(self) -> None:
        self.given: list[Given] = []
        self.show = warnings.showwarning
        self.has_ended = False
        self._thread: int | None = threading.get_ident()

    def match(self, _text: str = "") -> bool:
        return self._thread == threading.get_ident()

    def record(self, message: Any, category: Any, file: str, line: int, *others: Any) -> None:
        if not self.match():
            _past_ended(self.show)(message, category, file, line, *others)
            return
        module = _module_at(file, line)
        self.given.append(Given(category, message.args, dict(vars(message)), file, line, module))
        thread, self._thread = self._thread, None
        try:
            _warn(message, file, line, module)
        finally:
            self._thread = thread


@contextlib.contextmanager
def recording() -> Iterator[list[Given]]:
    """Sees this thread's warnings before the filters do, which then treat each as ever.

    `catch_warnings` would take those of other threads, and put off one that is to be an error.
    """
    recorder = _Recorder()
    rule = ("always", recorder, Warning, None, 0)
    module: Any = warnings
    filters = module.filters
    filters.insert(0, rule)
    module._filters_mutated()
    module.showwarning = recorder.record
    try:
        yield recorder.given
    finally:
        recorder._thread, recorder.has_ended = None, True
        if module.showwarning == recorder.record:
            module.showwarning = _past_ended(recorder.show)
        with contextlib.suppress(ValueError):
            filters.remove(rule)


def _past_ended(show: Any) -> Any:
    """The recordings of several threads end in any order, so some stay behind later ones."""
    while isinstance(recorder := getattr(show, "__self__", None), _Recorder) and recorder.has_ended:
        show = recorder.show
    return show


def _module_at(file: str, line: int) -> str | None:
    """The module that `warnings.warn` blamed. None for a warning with an explicit place."""
    frame: FrameType | None = sys._getframe()
    while frame and (frame.f_code.co_filename, frame.f_lineno) != (file, line):
        frame = frame.f_back
    return frame.f_globals.get("__name__") if frame else None


def _warn(message: Warning, file: str, line: int, module: str | None) -> None:
    if module is None:
        warnings.warn_explicit(message, type(message), file, line)
    else:
        namespace = getattr(sys.modules.get(module), "__dict__", {})
        registry = namespace.setdefault("__warningregistry__", {})
        warnings.warn_explicit(message, type(message), file, line, module, registry)
