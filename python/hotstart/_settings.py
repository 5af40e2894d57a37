"""Turns Python values into the text of settings, which the library parses as it does a variable."""

import os

from hotstart._native import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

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
    # For a name that is no setting, the library has the better message.
    convert = _CONVERTERS.get(name, lambda _, other: str(other))
    text = value if isinstance(value, str) else convert(name, value)
    if "\0" in text:
        raise UsageError(f"{name} must have no null character, but it is {text!r}")
    return text


def _wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def _path(name: str, value: object) -> str:
    if not isinstance(value, bytes | os.PathLike):
        raise _wrong_type(name, "a path", value)
    return os.fsdecode(value)


def _number(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _wrong_type(name, "a number or text", value)
    return str(int(value) if isinstance(value, int) or value.is_integer() else value)


def _duration(name: str, value: object) -> str:
    length = seconds(name, value)
    # Zero has a meaning of its own, so nothing else is rounded to it.
    return f"{max(round(length * 1000), 1) if length else 0}ms"


def _flag(name: str, value: object) -> str:
    if not isinstance(value, int):
        raise _wrong_type(name, "True or False", value)
    return str(int(value))


def _words(name: str, value: object) -> str:
    if not isinstance(value, list | tuple) or not all(isinstance(word, str) for word in value):
        raise _wrong_type(name, "text or a list of text", value)
    return " ".join(value)


def _text(name: str, value: object) -> str:
    raise _wrong_type(name, "text", value)


def _level(name: str, value: object) -> str:
    if not isinstance(value, int):
        raise _wrong_type(name, "text or a level of the logging module", value)
    return _LOG_LEVELS.get(value, str(value))


_CONVERTERS: "dict[str, Callable[[str, object], str]]" = {
    "dir": _path,
    "max_size": _number,
    "max_entries": _number,
    "memory_size": _number,
    "remote": _words,
    "lease": _duration,
    "max_wait": _duration,
    "timeout": _duration,
    "readonly": _flag,
    "shared": _flag,
    "disable": _flag,
    "salt": _text,
    "require_hit": _flag,
    "signing_key": _path,
    "trusted_keys": _words,
    "log": _level,
}
