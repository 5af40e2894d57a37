"""The settings that no outline sees: in native code, or in what only runs the process."""

import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from hotstart._observer.operations import global_paths

UNTOUCHED = "as it starts"
_DEFAULT_CONTEXT = 28, "ROUND_HALF_EVEN", -999999, 999999, 0, 1
_DEFAULT_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
_DEFAULT_TRAPS = ["DivisionByZero", "InvalidOperation", "Overflow"]


def _of_torch(torch: Any) -> object:
    backends = torch.backends
    holders = backends, backends.cuda.matmul, backends.cudnn
    return (
        torch.get_default_dtype(),
        (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        torch.overrides._get_current_function_mode_stack(),  # It has the default device.
        torch.utils._python_dispatch._get_current_dispatch_mode_stack(),
        torch.are_deterministic_algorithms_enabled(),
        [(torch.is_autocast_enabled(d), torch.get_autocast_dtype(d)) for d in ("cpu", "cuda")],
        [holder.fp32_precision for holder in holders],
    )


def _of_jax(jax: Any) -> object:
    """But for those that say where its own cache is, and what it logs."""
    values = sorted(jax.config.values.items())
    counted = [row for row in values if "cache" not in row[0] and "log" not in row[0].split("_")]
    return jax._src.config.trace_context(), counted


def _of_numpy(numpy: Any) -> object:
    own = numpy.geterr(), numpy.get_printoptions()["legacy"]
    return None if own == (_DEFAULT_ERRORS, False) else own


def _of_decimal(decimal: Any) -> object:
    context = decimal.getcontext()
    traps = sorted(signal.__name__ for signal, is_on in context.traps.items() if is_on)
    own = (
        context.prec,
        context.rounding,
        context.Emin,
        context.Emax,
        context.clamp,
        context.capitals,
    )
    return None if (own, traps) == (_DEFAULT_CONTEXT, _DEFAULT_TRAPS) else (own, traps)


def _of_logging(logging: Any) -> object:
    levels = [(e.name, e.level, e.disabled) for e in _loggers(logging) if e.level or e.disabled]
    own = logging.root.manager.disable, levels
    return None if own == (0, [("root", logging.WARNING, False)]) else own


def _loggers(logging: Any) -> list[Any]:
    held = [logging.root, *list(logging.root.manager.loggerDict.values())]
    return sorted((each for each in held if hasattr(each, "level")), key=lambda each: each.name)


def _of_loggers(logging: Any) -> object:
    """What a program has kept in them."""
    from hotstart._fingerprint.contents import PLAIN

    usual = vars(logging.Logger(""))
    rows = ((each.name, *row) for each in _loggers(logging) for row in vars(each).items())
    return [row for row in rows if row[1] not in usual and type(row[2]) in PLAIN] or None


def _of_handlers(logging: Any) -> object:
    rows = ((each.name, one) for each in _loggers(logging) for one in each.handlers)
    return [(name, type(one).__name__, one.level) for name, one in rows] or None


def _of_worker(worker: Any) -> object:
    added = {name: value for name, value in vars(worker).items() if name[0] != "_"}
    is_usual = worker.name.startswith("Main") and not (worker.daemon or added)
    return None if is_usual else (worker.name, worker.daemon, added)


def _of_start(multiprocessing: Any) -> object:
    chosen = multiprocessing.get_start_method(allow_none=True)
    return None if chosen == multiprocessing.get_all_start_methods()[0] else chosen


def _of_dialects(csv: Any) -> object:
    added = sorted(set(csv.list_dialects()) - {"excel", "excel-tab", "unix"})
    fields = [name for name in dir(csv.Dialect) if name[0] != "_"]
    return [(n, [getattr(csv.get_dialect(n), field) for field in fields]) for n in added] or None


def _of_locale(locale: Any) -> object:
    categories = locale.LC_COLLATE, locale.LC_MONETARY, locale.LC_NUMERIC, locale.LC_TIME
    chosen = list(map(locale.setlocale, categories))
    return None if set(chosen) == {"C"} else chosen


def _of_streams(system: Any) -> object:
    streams = system.stdin, system.stdout, system.stderr
    return [each and not each.closed and (each.isatty(), each.encoding) for each in streams]


def _of_umask(_os: Any) -> object:
    with open("/proc/self/status", "rb") as status:  # `os.umask` would set it.
        return [line for line in status if line.startswith(b"Umask")]


def _of_reducers(copyreg: Any) -> object:
    from hotstart._fingerprint.upkeep import added_reducers

    return added_reducers(copyreg.dispatch_table) or None


READERS: dict[str, Callable[[Any], object]] = {
    "_csv dialects": _of_dialects,
    "_locale": _of_locale,
    "copyreg": _of_reducers,
    "decimal": _of_decimal,
    "jax": _of_jax,
    "logging": _of_logging,
    "logging handlers": _of_handlers,
    "logging loggers": _of_loggers,
    "multiprocessing process": lambda package: _of_worker(package.current_process()),
    "multiprocessing start": _of_start,
    "numpy": _of_numpy,
    "os processors": lambda os: (os.cpu_count(), sorted(os.sched_getaffinity(0))),
    "os umask": _of_umask,
    "sys limits": lambda system: (system.getrecursionlimit(), system.get_int_max_str_digits()),
    "sys path": lambda system: ascii(system.path).encode(),  # Of a text, an outline drops places.
    "sys streams": _of_streams,
    "threading thread": lambda threading: _of_worker(threading.current_thread()),
    "torch": _of_torch,
    "torch threads": lambda torch: torch.get_num_threads(),
    "typing overloads": lambda typing: typing._overload_registry,
    "warnings": lambda warnings: [row for row in warnings.filters if row[0] == "error"] or None,
}
"""By package. Each may give None for the settings that this has when it is imported."""

# The names that ask for a reader, in any code.
_ASKED = {
    "copyreg": "Pickler dump dumps",
    "logging": "getEffectiveLevel isEnabledFor",
    "torch threads": "get_num_threads",
    "warnings": "warn warn_explicit",
}
# Those that do so in the program's own code. Libraries ask for these to do their work, as in how
# many threads or with what colours, and the answers set hosts and workers apart.
_ASKED_BY_OWN = {
    "_csv dialects": "DictReader DictWriter csv get_dialect",
    "_locale": "locale localeconv setlocale",
    "logging handlers": "handlers",
    "logging loggers": "getLogger",
    "multiprocessing process": "current_process",
    "multiprocessing start": "get_start_method",
    "os processors": "cpu_count process_cpu_count sched_getaffinity",
    "os umask": "umask",
    "sys limits": "get_int_max_str_digits getrecursionlimit",
    "sys path": "iter_modules walk_packages",
    "sys streams": "encoding isatty",
    "threading thread": "current_thread",
    "typing overloads": "get_overloads",
}
_READER_FOR = {name: reader for reader, names in _ASKED.items() for name in names.split()}
_OWN_READER_FOR = _READER_FOR | {
    name: reader for reader, names in _ASKED_BY_OWN.items() for name in names.split()
}
_EDITS = frozenset({"append", "extend", "insert", "pop", "remove"})


def asked_for_by(code: CodeType, *, is_own: bool) -> Iterator[str]:
    """The readers that count for that code, beside its libraries' own."""
    names = set(code.co_names)
    readers = _OWN_READER_FOR if is_own else _READER_FOR
    yield from (readers[name] for name in names & readers.keys())
    if "decimal" in sys.modules:  # Any operator may use them.
        yield "decimal"
    if "level" in names and (is_own or not names.isdisjoint({"getLogger", "logging"})):
        yield "logging"
    if {"sys", "path"} <= names:
        uses = (path[2:3] for path in global_paths(code) if path[:2] == ("sys", "path"))
        if any(_EDITS.isdisjoint(use) for use in uses):
            yield "sys path"


def of(reader: str) -> str | None:
    """None if they cannot be read."""
    package = reader.partition(" ")[0]
    if package not in sys.modules:
        return UNTOUCHED
    try:
        if (settings := READERS[reader](sys.modules[package])) is None:
            return UNTOUCHED
        from hotstart._fingerprint.outline import Sketcher  # Most hits do without it.

        return Sketcher().digest_of(settings)
    except Exception:  # Its import is under way, or this release has other names.
        return None
