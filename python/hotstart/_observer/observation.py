"""One observed compile."""

import contextlib
import copy
import functools
import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterable
from types import CodeType, FrameType, FunctionType
from typing import Any, Self

from hotstart import Files, Key, _native
from hotstart._fingerprint.libraries import is_standard
from hotstart._fingerprint.scopes import package_of
from hotstart._observer import events
from hotstart._observer.children import Child
from hotstart._observer.conditions import spelled
from hotstart._observer.facts import FILE, OBSTACLE, PLACE
from hotstart._observer.inputs import Inputs
from hotstart._observer.memory import Input
from hotstart._observer.modules import IMPORTERS, is_counted_standard
from hotstart._observer.reader import Reader, callers_of
from hotstart._observer.used_code import UsedCode

# They read for their own ends, whoever calls them.
_SELF_SERVING = frozenset(
    {"gettext", "inspect", "linecache", "logging", "tempfile", "traceback", "warnings"}
)
_SHELLS = ("IPython", "ipykernel")
_FOR_SOURCES = ("inspect", "linecache")
# These events come from within Hotstart or the import system, on behalf of their callers.
_RELAYED = frozenset({"import", "lookup"})
# Seconds. To note what a large library holds takes about one.
_PATIENCE = 3


class Observation:
    """Records what the compile in its `with` block uses. Enter it on a miss only.

    Args:
        key: The compile's key. A `File` in it needs no condition.
        roots: Those of the lookup.
        reached: `Walk.reached` of the code that the key describes.
        results: Other functions whose earlier results the compile may use.
        compiler: A framework's modules or packages, if the key covers what they read for their own
            ends. It must then describe the program's own code too, and an object with
            `__hotstart_key__()` answers for what its methods read.
        is_foreign: Says of a module's name whether it is other than what that framework uses.
        is_exempt: Says of a frame whether the key covers what is read below it. It also gets the
            name of the variable, if one is read.
        follows_calls: False spares the profiler, which slows Python code by about a half. Then
            the libraries count that `reached` leads to by name, and the use of a file that was
            open already, or of a bare lock or `SimpleQueue`, is not seen. It runs all the same if
            those libraries' code mentions an object.
    """

    def __init__(
        self,
        key: Key | None = None,
        *,
        roots: Iterable[str | bytes | os.PathLike[Any]] = (),
        reached: Iterable[object] = (),
        results: Iterable[object] = (),
        compiler: Iterable[str] = (),
        is_foreign: Callable[[str], bool] = bool,
        is_exempt: Callable[[FrameType, str | None], bool] | None = None,
        follows_calls: bool = True,
    ) -> None:
        self._key = key or Key("unknown")
        self._roots = [os.fsdecode(root) for root in roots]
        self._compiler = tuple(f"{name}." for name in compiler)
        self._is_others = functools.cache(functools.partial(_is_others, self._compiler, is_foreign))
        self._is_exempt = is_exempt
        self._follows_calls = follows_calls
        reached = list(reached)
        functions = (each for each in reached if type(each) is FunctionType)
        self._own_packages = set(
            filter(self._is_others, (package_of(f.__globals__) for f in functions))
        )
        self._code = UsedCode(reached, results, self._is_others, is_frameworks=bool(self._compiler))
        self._is_shared = self._is_lost = False
        self._root: FrameType | None = None

    def __enter__(self) -> Self:
        self._thread = threading.get_ident()
        self._root = next((f for f in callers_of(sys._getframe()) if not _is_machinery(f)), None)
        _native.quietly(self._begin)
        return self

    def __exit__(self, *exception: object) -> None:
        _native.quietly(self._end)

    def _begin(self) -> None:
        with _lock:
            self._inputs = Inputs(_native.files_of(self._key))
            try:
                if not _active:
                    _hooks.enter_context(events.reporting(_on_event, _start_child))
                self._reader = Reader(self._inputs)
                self._follows_calls = self._code.begin(follows_calls=self._follows_calls)
                if self._follows_calls:
                    _native.follow_calls(False)
            except Exception as error:  # Such as from an audit hook that forbids others.
                self._inputs.refuse(f"it cannot be observed: {error!r}")
            else:
                _active.append(self)

    def _end(self) -> None:
        with _lock:
            self._code.end()
            if self in _active:
                _active.remove(self)
                if self._follows_calls:
                    self._reader.note_moved_files()
            if not any(each._follows_calls for each in _active):
                _native.stop_following_calls()
            if not _active:
                _hooks.close()
            self._root = None
            _finish_children(lambda child: any(i is self._inputs for i, _ in child.listeners))

    def owns(self, directory: str | os.PathLike[str]) -> None:
        """Says that what the compile finds there is its own work, as in `Claim.scratch`."""
        self._inputs.make(os.fspath(directory))

    def note_code(self, function: FunctionType) -> None:
        """Counts what a function mentions as if it had run, for one that is compiled instead."""
        with _lock:
            _native.quietly(lambda: self._code.note_code(function))

    def refuse(self, why: str) -> None:
        """Keeps the result from being stored, and any later one that builds on it."""
        self._code.obstacles.append(why)

    def first_read(self) -> str | None:
        """In words, the first thing so far that the compile used from outside, other than code."""
        with _lock:
            if any(i is self._inputs for child in _children for i, _ in child.listeners):
                return "a program"
            return next((each.name for each in self._inputs.found), None)

    def files(self, members: Any) -> Files:
        """The result with its conditions, after the block.

        If no condition can cover what the compile did, publishing it stores nothing, and says why.
        """
        files = copy.copy(members) if isinstance(members, Files) else Files(members)
        try:
            found = _native.quietly(lambda: self._conditions(files))
        except Exception as error:
            found = [Input(OBSTACLE, f"it cannot be observed: {error!r}")]
        found = [each for each in found if each.kind == OBSTACLE][:1] or found
        rows = [(kind, os.fsencode(name), seen) for kind, name, seen in found]
        files._conditions = [*files._conditions, *rows]
        return files

    def _conditions(self, files: Files) -> list[Input]:
        inputs = self._inputs
        inputs.callers = ()
        # A file that the compile declares is spelled as the others are, and counts for its callers.
        for each in (self, *(outer for outer in _active if outer._thread == self._thread)):
            for path in (name for kind, name, _ in files._conditions if kind == FILE):
                each._inputs.read(os.fsdecode(path))
        if not self._follows_calls:
            self._code.assume_calls()
        packages = self._code.add_to(inputs)
        if not self._compiler:  # A framework names its sources, to no effect.
            inputs.may_show |= {PLACE + name for name in (*packages, *self._own_packages)}
        for _, content in files._members:
            inputs.add_member(content)
        key = os.fsdecode(_native.record_of(self._key))
        return list(spelled(inputs, key=key, roots=self._roots, packages=packages))

    def _askers(self, frame: FrameType | None, variable: str | None) -> list[CodeType] | None:
        """The functions for which that frame acts. None if it does not act for the compile."""
        askers: list[CodeType] = []
        is_asked = False
        for each in callers_of(frame):
            if each is self._root:
                return askers if is_asked or not self._compiler else None
            module = str(each.f_globals.get("__name__"))
            if self._is_exempt is not None and self._is_exempt(each, variable):
                return None
            if f"{module}.".startswith(self._compiler):
                return askers if is_asked else None
            if self._is_others(module):
                if self._compiler and _is_keyed(each):
                    return None
                askers.append(each.f_code)
                is_asked = True
            elif module.partition(".")[0] in _SELF_SERVING:
                return None
            elif module.startswith(("hotstart.", *IMPORTERS)):
                if not askers:
                    return None
                # What a module reads as it is imported is for whoever imports it.
                is_asked &= module.startswith("hotstart.")
        return askers

    def _note_call(self, frame: FrameType) -> bool:
        module = str(frame.f_globals.get("__name__"))
        if self._is_others(module) or is_counted_standard(module):
            if (self._compiler and self._askers(frame, None) is None) or self._serves_shell(frame):
                return False
            self._code.note_call(frame)
        return True

    def _serves_shell(self, frame: FrameType) -> bool:
        """Whether a notebook runs it unasked: to show output, at a fork, or on its own thread."""
        if "IPython" not in sys.modules:
            return False
        below = itertools.takewhile(lambda each: each is not self._root, callers_of(frame))
        if not (shells := [each for each in below if package_of(each.f_globals) in _SHELLS]):
            return False
        caller = shells[-1].f_back
        is_asked = caller is not None and self._is_others(str(caller.f_globals.get("__name__")))
        return not is_asked or shells[-1].f_code.co_name in ("flush", "write")

    def _handle(self, event: str, arguments: Any, frame: FrameType | None) -> bool:
        """Returns whether further calls of the same code are of no interest."""
        inputs = self._inputs
        if event == "imported":
            self._code.note_imported(*arguments)
            return True
        if event == "call":
            assert frame is not None
            is_settled = self._note_call(frame)
            if frame.f_globals.get("__name__") != "platform":
                return is_settled
        elif event in _RELAYED:
            frame = next((f for f in callers_of(frame) if not _is_machinery(f)), None)
        elif event == "source":
            callers = callers_of(frame)
            frame = next(
                (f for f in callers if f.f_globals.get("__name__") not in _FOR_SOURCES), None
            )
        askers = self._askers(frame, arguments[-1] if event == "variable" else None)
        inputs.callers = askers or ()
        if askers is None or frame is None:
            self._reader.note_changes(event, arguments)
            return False
        if event == "import":
            self._code.note_import(arguments[0])
        elif event == "child":
            arguments[0].listeners.append((inputs, askers))
        elif event == "sys.setprofile" and self._follows_calls:
            inputs.refuse("it sets a profiler, which hides what it calls")
        elif not self._reader.hands_over(event, arguments, frame):
            self._reader.read(event, arguments, frame)
        elif not self._is_shared:
            self._is_shared = True
            if self._follows_calls and not _native.follow_calls(True):
                inputs.refuse("it uses other threads, which a profiler hides")
        return True


_lock = threading.RLock()
_process = os.getpid()
_hooks = contextlib.ExitStack()
_active: list[Observation] = []
_children: list[Child] = []


def _is_others(compiler: tuple[str, ...], is_foreign: Callable[[str], bool], module: str) -> bool:
    """Whether it is neither Python's, nor Hotstart's, nor the framework's."""
    if is_standard(module) or f"{module}.".startswith(("hotstart.", *compiler)):
        return False
    return is_foreign(module)


def _is_machinery(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.startswith(("hotstart.", "contextlib", "importlib", *IMPORTERS))


def _is_keyed(frame: FrameType) -> bool:
    is_method = frame.f_code.co_varnames[:1] == ("self",)
    return is_method and hasattr(type(frame.f_locals.get("self")), "__hotstart_key__")


def _on_event(event: str, arguments: Any) -> bool:
    """Once a compile has handed work over, it cannot tell which threads do that, so all count."""
    thread = threading.get_ident()
    concerned = [e for e in _active if (e._thread == thread or e._is_shared) and not e._is_lost]
    if not concerned or os.getpid() != _process:
        return True
    frame: FrameType | None = sys._getframe().f_back
    if event != "call":
        while frame is not None and frame.f_globals.get("__name__") in (events.__name__, __name__):
            frame = frame.f_back
    if not _take_lock(frame):
        for observation in concerned:
            observation._is_lost = True
            observation._inputs.refuse("it imports a module while another compile waits for that")
        return True
    is_settled = True
    try:
        for observation in concerned:
            try:
                if _children and event != "call":  # What they wrote is the compile's own.
                    _finish_children(Child.has_ended)
                is_settled &= observation._handle(event, arguments, frame)
            except Exception as error:
                observation._inputs.refuse(f"it cannot be observed: {error!r}")
    finally:
        _lock.release()
    return is_settled


def _take_lock(frame: FrameType | None) -> bool:
    """Its holder may be importing, and wait for a lock of Python's that this thread has."""
    if _lock.acquire(blocking=False):
        return True
    is_importing = any(each.f_code.co_name == "_find_and_load" for each in callers_of(frame))
    return _lock.acquire(timeout=_PATIENCE if is_importing else -1)


def _start_child(execute: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    try:
        child = Child(execute, *args, **kwargs)
    except (KeyError, TypeError):  # The error, if it is one, is for `subprocess` to give.
        _native.notify("os.exec", ())
        return execute(*args, **kwargs)
    _native.notify("child", (child,))
    if not child.listeners:
        return child.execute()
    try:
        return child.start()
    finally:
        _children.append(child)


def _finish_children(is_due: Callable[[Child], bool]) -> None:
    for child in list(filter(is_due, _children)):
        if child in _children:
            _children.remove(child)
            child.finish()


def _forget_other_threads() -> None:
    global _lock, _process
    _lock = threading.RLock()
    _children.clear()
    _active[:] = [each for each in _active if each._thread == threading.get_ident()]
    if not _active:
        _native.stop_following_calls()
        _hooks.close()
    _process = os.getpid()


os.register_at_fork(after_in_child=_forget_other_threads)
