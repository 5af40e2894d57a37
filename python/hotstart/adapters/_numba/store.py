"""What the lookups of a process share. Numba's global lock guards it."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import hotstart
from hotstart.adapters import Hooks, _llvm_options
from hotstart.adapters._numba.bindings import Bindings, TakenError
from hotstart.adapters._numba.callees import Calls, DueOverloads
from hotstart.adapters._numba.graph import Graphs
from hotstart.adapters._numba.late import EarlierCode
from hotstart.adapters._numba.linking import IncompleteError, MissingSymbolError
from hotstart.adapters._numba.places import Places
from hotstart.adapters._numba.settings import Settings
from hotstart.adapters.kit.leases import Leases
from hotstart.adapters.kit.process import log as _log


class Compile(NamedTuple):
    """One that is in progress."""

    unit: Any
    calls: Calls
    cached_callees: list[Any]
    watchers: list[Callable[[object], None]]
    """Each is told of every function whose bytecode Numba reads."""


class Store:
    def __init__(self, hooks: Hooks, numba: Any, due: DueOverloads) -> None:
        self.hooks = hooks
        self.numba = numba
        self.due = due
        self.graphs = Graphs(numba)
        self.settings = Settings(numba)
        is_on_time = hooks.saw_import_of("numba") and _llvm_options.on_time
        self.earlier_code = EarlierCode(is_late=not is_on_time)
        self.bindings = Bindings()
        self.places = Places(numba)
        self.leases = Leases()
        self.compiling: list[Compile] = []
        self.stored: dict[str, hotstart.Key] = {}
        """The key of each symbol that is in the cache."""
        self.instances: dict[hotstart.Key, int] = {}
        """For a key, how many entries of equal functions are known to be taken."""
        self._reported: set[tuple[str, str]] = set()

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        depth = len(self.compiling)
        try:
            with self.leases.scope():
                yield
        finally:
            del self.compiling[depth:]

    def load(
        self, key: hotstart.Key, unpack: Callable[[hotstart.Entry], Any], **options: Any
    ) -> Any:
        """Returns the unpacked entry, or None if it is this process's turn to compile."""
        cache = self.hooks.cache
        for _ in range(2):  # After a rejection, another process may be first to compile it again.
            entry = self.leases.look_up(cache, key, **options)
            if entry is None:
                break
            try:
                return unpack(entry)
            except IncompleteError:
                break  # Nothing is wrong with it. The compile that follows replaces it.
            except (MissingSymbolError, TakenError, hotstart.MissError):
                raise  # It is fit for other processes.
            except Exception as error:
                cache.reject(key, f"Numba could not load it: {error}")
        return None

    def publish(self, key: hotstart.Key, files: object) -> None:
        self.leases.publish(self.hooks.cache, key, files)

    def report(self, name: str, why: str, level: int) -> None:
        if (name, why) in self._reported:
            level = logging.INFO
        self._reported.add((name, why))
        _log.log(level, "hotstart: Numba compiles %s in each process, because %s", name, why)
