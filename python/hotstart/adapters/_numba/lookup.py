"""The cache objects that Numba is lent, each for one compile."""

import abc
import contextlib
import logging
import pickle
from collections.abc import Callable
from typing import Any

import hotstart
from hotstart.adapters._numba.audit import same
from hotstart.adapters._numba.bindings import TakenError
from hotstart.adapters._numba.callees import Note, notes_of, pack_calls
from hotstart.adapters._numba.graph import Graph
from hotstart.adapters._numba.inspection import Recompile
from hotstart.adapters._numba.key import function_fields, function_key, wrapper_key
from hotstart.adapters._numba.known import Known, hold
from hotstart.adapters._numba.linking import MissingSymbolError, keep_recursive_functions
from hotstart.adapters._numba.origin import is_foreign, is_foreign_module
from hotstart.adapters._numba.payload import ObstacleError, Payload
from hotstart.adapters._numba.store import Compile, Store
from hotstart.adapters._numba.undescribed import Undescribed
from hotstart.adapters.kit.code import subject_of
from hotstart.adapters.kit.given_warnings import Given, recording
from hotstart.adapters.kit.observer import note_result, observing
from hotstart.adapters.kit.spans import span

# The one file of an entry which says that its function cannot be cached. Without such an entry,
# processes would queue for the lease, each to compile in its turn.
_OBSTACLE = "obstacle.txt"
_CALLS = "calls.pickle"
_LIBRARY = "library.pickle"


class Lookup(abc.ABC):
    """Numba's cache interface. A fault of ours is a miss."""

    cache_path: str | None = None

    def __init__(self, store: Store, subject: str) -> None:
        self._store = store
        self._subject = subject
        self._key: hotstart.Key | None = None
        """The key to store the result under."""
        self.cleanup = contextlib.ExitStack()
        """It ends with the compile."""

    def load_overload(self, sig: Any, context: Any) -> Any:
        with self._store.hooks.guard(), span("load", f"numba {self._subject}"):
            return self._load(sig, context)
        return None

    def save_overload(self, sig: Any, result: Any) -> None:
        with self._store.hooks.guard():
            self._save(result)

    def flush(self) -> None:  # noqa: B027 (it is empty for every subclass)
        """Nothing is stale: the next key describes the function as it is then."""

    @abc.abstractmethod
    def _load(self, sig: Any, context: Any) -> Any: ...

    @abc.abstractmethod
    def _save(self, result: Any) -> None: ...


class FunctionLookup(Lookup):
    """One that is not cached still has its graph taken, for its callers' keys."""

    def __init__(
        self,
        store: Store,
        unit: Any,
        *,
        is_asked: bool,
        is_cached: bool,
        flags: Any = None,
        locals: Any = None,
        due: Note | None = None,
    ) -> None:
        """`due` is from the entry of a caller, which was compiled together with this function."""
        self._name = f"{unit.py_func.__module__}.{unit.py_func.__qualname__}"
        # What Numba makes for a jitclass has no module.
        title = self._name.removeprefix("__main__.").removeprefix("None.")
        super().__init__(store, subject_of(title, unit.py_func.__code__))
        self.is_asked = is_asked
        self._is_cached = is_cached
        self._unit = unit
        self._flags = flags
        self._locals = unit.locals if locals is None else locals
        self._due = due
        self._graph: Graph | None = None
        self._note: Note | None = None
        self._warnings: list[Given] = []
        self._conditioned: Callable[[Any], Any] = lambda files: files

    def load_overload(self, sig: Any, context: Any) -> Any:
        result = super().load_overload(sig, context)
        if result is None and self._graph is not None:
            key, self._key = self._key, None  # What could not be observed is not stored.
            with self._store.hooks.guard():
                self._observe(self._graph, is_stored=key is not None)
                self._key = key
        return result

    def _observe(self, graph: Graph, *, is_stored: bool) -> None:
        """Even if it is not cached, since Numba types an overload once for all its callers."""
        units = [self._unit, *graph.callees]
        compiled = [unit.py_func for unit in units if hasattr(unit, "py_func")]
        never_run = set(map(id, compiled))
        reached = [v for walk in graph.walks for v in walk.reached if id(v) not in never_run]
        if any(map(is_foreign, reached)):
            observation = observing(
                reached=reached,
                results=compiled,
                compiler=("numba", "llvmlite"),
                is_foreign=is_foreign_module,
                follows_calls=is_stored and any(map(_is_channel, reached)),
            )
            self._conditioned = self.cleanup.enter_context(observation).files
            undescribed = Undescribed(self._store.graphs, units, observation)
            self._store.compiling[-1].watchers.append(undescribed.note)

    def _load(self, sig: Any, context: Any) -> Any:
        store, numba = self._store, self._store.numba
        numba.core.entrypoints.init_all()  # They register extensions.
        settings = store.settings.describe(context.codegen())
        try:
            self._args, return_type = numba.core.sigutils.normalize_signature(sig)
            flags = self._parse_flags() if self._flags is None else self._flags
        except (KeyError, NotImplementedError, TypeError, ValueError):
            return None  # Numba is about to tell the user what is wrong with these.
        self._note = note = Note(return_type, flags)
        self._context = context
        self._recompile = Recompile(numba, self._unit, sig, flags, self._locals)
        callers = list(store.compiling)
        store.compiling.append(progress := Compile(self._unit, note.calls, [], []))
        if self._due and (result := self._load_due(self._due)):
            return result

        self._graph = graph = store.graphs.take(
            self._unit, self._args, return_type, flags, settings
        )
        if not (self._is_cached or any(self._unit in each.cached_callees for each in callers)):
            return None
        if why := graph.refusal or self._reason_to_compile():
            return self._bypass(why)
        progress.cached_callees.extend(graph.callees)
        self._known = Known(numba, dict(enumerate([self._unit.py_func, *graph.known])))
        fields = function_fields(
            self._name, self._args, graph, flags, self._locals, settings, context.codegen()
        )
        fields["declared"] = self.is_asked
        # Another process may have entered this cycle of calls at this end, and wait for us.
        is_in_cycle = any(each.unit in graph.callees for each in callers)
        result = self._load_instance(fields, max_wait=0 if is_in_cycle else None)
        if isinstance(result, str):
            progress.cached_callees.clear()
            return self._bypass(result)
        if result is None:
            self._key = function_key(self._fields, self._subject)
            self._warnings = self.cleanup.enter_context(recording())
            self._state_before = self._state()
        return result

    def _state(self) -> bytes | None:
        """Whoever writes cache=True expects a hit to run none of the compile's code."""
        assert self._graph
        graphs = self._store.graphs
        return None if self.is_asked else graphs.state_of_extensions(self._unit, self._graph)

    def _reason_to_compile(self) -> str | None:
        if setting := self._store.settings.report_asked_for():
            return f"numba.config.{setting} is set"
        if module := self._store.earlier_code.suspect:
            return (
                f"{module} may have changed LLVM's options or the casts before hotstart.install()"
            )
        # Numba's own cache hides a compile from listeners too.
        if not self.is_asked and self._store.settings.is_watched():
            return "a listener is watching the compiler"
        return None

    def _load_due(self, due: Note) -> Any:
        values = due.known_values()
        if due.fields is None or not values:
            return None
        self._is_cached = True
        self._known, self._fields = Known(self._store.numba, values), due.fields
        entry = self._store.hooks.cache.get(function_key(due.fields, self._subject))
        # Another compile may have replaced the entry, with one that needs other known objects.
        with contextlib.suppress(Exception):
            if entry is not None and _OBSTACLE not in entry:
                return self._unpack(entry)
        return None

    def _load_instance(self, fields: dict[str, object], max_wait: int | None) -> Any:
        """The result, or why it cannot be loaded, or None if it is this process's turn."""
        store, first = self._store, function_key(fields, self._subject)
        while True:
            self._fields = fields | {"instance": store.instances.get(first, 0)}
            try:
                return store.load(
                    function_key(self._fields, self._subject), self._unpack, max_wait=max_wait
                )
            except TakenError:
                store.instances[first] = store.instances.get(first, 0) + 1
            except MissingSymbolError as error:
                return str(error)

    def _unpack(self, entry: hotstart.Entry) -> Any:
        if _OBSTACLE in entry:
            return entry.text(_OBSTACLE)
        result, warnings, moves = self._payload().unpack(entry, self._context, self._recompile)
        try:
            for each in () if self._due else warnings:
                file, line = moves.move(each.file, each.line)
                each._replace(file=file, line=line).give(moves.in_text)
        except Warning:
            return "one of its warnings is set to be an error"
        assert self._note
        self._note.calls.include(self._store.due.expect(self._known.loads(entry[_CALLS])))
        note_result(self._unit.py_func, entry)
        self._note_entry(result)
        self._keep_note()
        return result

    def _save(self, result: Any) -> None:
        self.cleanup.close()
        keep_recursive_functions(self._store.numba, result.library)
        if self._graph is None or self._note is None:
            return
        for walk in self._graph.walks:
            walk.note_compile()
        self._keep_note()
        if self._key is None:
            return
        is_audit = self._store.leases.is_auditing(self._key)
        try:
            if self._state() != self._state_before:
                raise ObstacleError("an overload or a pass has effects on the program's variables")
            files = self._payload().pack(result, self._warnings)
        except ObstacleError as obstacle:
            self._decline(str(obstacle))
            text = str(obstacle).encode(errors="replace")
            note = hotstart.Files({_OBSTACLE: text}, compile_time=0, compare_with=same)
            self._store.publish(self._key, note)
        else:
            files[_CALLS] = pack_calls(self._note.calls, self._known)
            result_files = self._conditioned(hotstart.Files(files, compare_with=same))
            self._store.publish(self._key, result_files)
            self._note_entry(result)
            if is_audit:  # No entry has this symbol, so none has a wrapper of it.
                del self._store.stored[result.fndesc.mangled_name]

    def _payload(self) -> Payload:
        return Payload(self._store.numba, self._known, self._store.bindings, self._store.places)

    def _note_entry(self, result: Any) -> None:
        assert self._note
        self._store.stored[result.fndesc.mangled_name] = function_key(self._fields, self._subject)
        self._note.fields = self._fields
        self._note.known = {n: hold(self._known.values[n]) for n in {0, *self._known.used}}

    def _keep_note(self) -> None:
        assert self._note
        if self._store.numba.core.dispatcher.Dispatcher in type(self._unit).__mro__:
            notes_of(self._unit)[tuple(self._args)] = self._note
        elif len(self._store.compiling) > 1:  # A ufunc's kernel is compiled once.
            self._store.compiling[-2].calls.include(self._note.calls)

    def _parse_flags(self) -> Any:
        compiler = getattr(self._unit, "_compiler", self._unit)
        flags = self._store.numba.core.compiler.Flags()
        compiler.targetdescr.options.parse_as_flags(flags, compiler.targetoptions)
        return compiler._customize_flags(flags)

    def _bypass(self, why: str) -> None:
        self._decline(why)
        key = function_key({"function": self._name}, self._subject)
        self.cleanup.enter_context(self._store.hooks.cache.bypass(key, why))

    def _decline(self, why: str) -> None:
        self._store.report(self._name, why, logging.WARNING if self.is_asked else logging.INFO)


def _is_channel(value: object) -> bool:
    """Whether it is a class of streams, locks or queues, whose use only a profiler sees."""
    modules = ("_io", "_queue", "_socket", "_thread")
    return isinstance(value, type) and any(base.__module__ in modules for base in value.__mro__)


class WrapperLookup(Lookup):
    """The loop around a gufunc's kernel, which is cached if the kernel is."""

    def __init__(self, store: Store, wrapper: Any) -> None:
        code = getattr(wrapper.py_func, "__code__", None)  # A parallel loop's is one of LLVM's.
        super().__init__(store, subject_of(wrapper.fndesc.qualname, code))
        self._wrapper = wrapper

    def _load(self, sig: Any, context: Any) -> Any:
        wrapper = self._wrapper
        symbol = wrapper.fndesc.mangled_name
        if symbol not in self._store.stored:
            return None
        layout = repr((wrapper.sin, wrapper.sout))
        key = wrapper_key(self._store.stored[symbol], wrapper.fndesc.qualname, symbol, layout)
        key = key.about(self._subject)
        unserialize = context.codegen().unserialize_library
        library = self._store.load(key, lambda entry: unserialize(pickle.loads(entry[_LIBRARY])))
        self._key = key
        return library

    def _save(self, result: Any) -> None:
        if self._key is not None:
            library = pickle.dumps(result.serialize_using_object_code())
            self._store.publish(self._key, hotstart.Files({_LIBRARY: library}, compare_with=same))
