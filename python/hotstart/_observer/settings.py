"""The settings that no outline sees: in native code, or in the standard library."""

import sys
from collections.abc import Callable, Container, Iterator
from typing import Any

_UNTOUCHED = "as it starts"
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
    manager = logging.root.manager
    loggers = [each for each in list(manager.loggerDict.values()) if hasattr(each, "level")]
    levels = [(e.name, e.level, e.disabled) for e in loggers if e.level or e.disabled]
    own = manager.disable, logging.root.level, sorted(levels)
    return None if own == (0, logging.WARNING, []) else own


READERS: dict[str, Callable[[Any], object]] = {
    "decimal": _of_decimal,
    "jax": _of_jax,
    "logging": _of_logging,
    "numpy": _of_numpy,
    "torch": _of_torch,
    "torch threads": lambda torch: torch.get_num_threads(),
}
"""By package. Each may give None for the settings that this has when it is imported."""


def asked_for_by(names: Container[str]) -> Iterator[str]:
    """The readers that count for code which mentions those names, beside its libraries' own."""
    if "get_num_threads" in names:
        yield "torch threads"
    if "decimal" in sys.modules:  # Any operator may use them.
        yield "decimal"
    asks_a_logger = "level" in names and ("getLogger" in names or "logging" in names)
    if asks_a_logger or "isEnabledFor" in names or "getEffectiveLevel" in names:
        yield "logging"


def of(reader: str) -> str | None:
    """None if they cannot be read."""
    package = reader.partition(" ")[0]
    if package not in sys.modules:
        return _UNTOUCHED
    try:
        if (settings := READERS[reader](sys.modules[package])) is None:
            return _UNTOUCHED
        from hotstart._fingerprint.outline import Sketcher  # Most hits do without it.

        return Sketcher().digest_of(settings)
    except Exception:  # Its import is under way, or this release has other names.
        return None
