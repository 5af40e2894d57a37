"""The child processes of a compile, each under the tracer."""

import inspect
import os
import threading
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

from hotstart import _native
from hotstart._install import compilers
from hotstart._observer.inputs import Inputs


class Child:
    """One call of `Popen._execute_child`."""

    def __init__(self, execute: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        self._execute = execute
        self._call = inspect.signature(execute).bind(*args, **kwargs)
        self._given = self._call.arguments
        self._tracer: _native.Tracer | None = None
        self._has_started = False
        self.listeners: list[tuple[Inputs, Sequence[CodeType]]] = []
        """Those for whom it runs, each with the functions that asked for it."""
        words = self._given["args"]
        is_one = isinstance(words, str | bytes | os.PathLike)
        self._given["args"] = words if is_one else list(words)
        self._command = list(map(os.fsdecode, [words] if is_one else self._given["args"]))

    def execute(self) -> None:
        """Without a tracer."""
        self._execute(*self._call.args, **self._call.kwargs)

    def start(self) -> None:
        is_fed_by_the_compile = self._given["p2cwrite"] != -1
        tracer, callers_hook = _native.Tracer(is_fed_by_the_compile), self._given["preexec_fn"]

        def attach() -> None:
            if callers_hook is not None:
                callers_hook()
            tracer.attach()

        if tracer.works():
            self._tracer, self._given["preexec_fn"] = tracer, attach
        try:
            with compilers.left_alone():  # The tracer must see a compiler, and not the cache.
                self.execute()
        except BaseException:
            self._tracer = self._given["preexec_fn"] = None
            raise
        self._has_started = True

    def has_ended(self) -> bool:
        """As far as the compile knows."""
        return self._given["self"].returncode is not None

    def finish(self) -> None:
        """Tells the listeners what it did."""
        given, tracer, trace = self._given, self._tracer, None
        self._tracer = given["preexec_fn"] = None
        is_running = self._has_started and not self.has_ended() and not self._has_closed_down()
        if tracer is not None and is_running:  # Its tracer must last as long as it does.
            threading.Thread(target=tracer.finish, name="hotstart-tracer", daemon=True).start()
        elif tracer is not None:
            trace = tracer.finish()
        place = os.fsdecode(given["cwd"] or "")
        # A shell's command line may hold a secret.
        program = "a shell" if given["shell"] else "".join(self._command[:1])
        for inputs, callers in self.listeners:
            inputs.callers = callers
            if given["env"] is None and self._has_started:
                inputs.all_variables()
            if trace is not None:
                if trace["obstacle"]:
                    inputs.refuse(f"it runs {program}, and {trace['obstacle']}")
                base = inputs.directory if os.path.isabs(place) else ""
                inputs.add_trace(trace, self._command, base)
            elif self._has_started:
                why = "still runs" if is_running else "cannot be traced here"
                inputs.refuse(f"it starts {program}, which {why}")
            else:
                self._note_search(inputs, place)

    def _has_closed_down(self) -> bool:
        """A program that has given all its output is seldom waited for. It is not reaped here."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        try:
            return os.waitid(os.P_PID, self._given["self"].pid, flags) is not None
        except ChildProcessError:
            return True

    def _note_search(self, inputs: Inputs, place: str) -> None:
        """There was no such program."""
        program = os.fsdecode(self._given["executable"] or next(iter(self._command), ""))
        if self._given["env"] is None:
            inputs.variable("PATH")
        inputs.status(place)
        for directory in [""] if "/" in program else os.get_exec_path(self._given["env"]):
            inputs.status(os.path.join(place, directory, program))
