"""Turns Python values into the text of settings, which the library parses as it does a variable."""

import os

from hotstart._native import UsageError

# What an infinite duration becomes. A century fits in 64 bits of nanoseconds.
_LONGEST_SECONDS = 100 * 365 * 24 * 3600

_LOG_LEVELS = {10: "debug", 20: "info", 30: "warning", 40: "error", 50: "off"}


def seconds(name: str, value: object) -> float:
    """The length of a number of seconds or of a timedelta."""
    number = value.total_seconds() if hasattr(value, "total_seconds") else value
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise _wrong_type(name, "seconds or a timedelta", value)
    if not number >= 0:
        raise UsageError(f"{name} must be zero or more seconds, not {value!r}")
    return min(number, _LONGEST_SECONDS)


def setting_text(name: str, value: object) -> str:
    """A setting's value as text."""
    text = value if isinstance(value, str) else _as_text(name, value)
    if "\0" in text:
        raise UsageError(f"{name} must have no null character, but it is {text!r}")
    return text


def _wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def _as_text(name: str, value: object) -> str:
    match name:
        case "lease" | "max_wait" | "timeout":
            length = seconds(name, value)
            # Zero has a meaning of its own, so nothing else is rounded to it.
            return f"{max(round(length * 1000), 1) if length else 0}ms"
        case "dir" | "signing_key":
            if not isinstance(value, bytes | os.PathLike):
                raise _wrong_type(name, "a path", value)
            return os.fsdecode(value)
        case "max_size" | "max_entries" | "memory_size" | "audit":
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise _wrong_type(name, "a number or text", value)
            return str(int(value) if isinstance(value, int) or value.is_integer() else value)
        case "readonly" | "shared" | "disable" | "require_hit" | "numba_cache_all":
            if not isinstance(value, int):
                raise _wrong_type(name, "True or False", value)
            return str(int(value))
        case "remote" | "trusted_keys" | "adapters_off":
            if not isinstance(value, list | tuple) or not all(isinstance(w, str) for w in value):
                raise _wrong_type(name, "text or a list of text", value)
            return " ".join(value)
        case "log":
            if not isinstance(value, int):
                raise _wrong_type(name, "text or a level of the logging module", value)
            return _LOG_LEVELS.get(value, str(value))
        case "salt":
            raise _wrong_type(name, "text", value)
    return str(value)  # For a name that is no setting, the library has the better message.
