"""Flags in one string, spelled as XLA reads them from a variable."""

import os
import re
from collections.abc import Iterable, Mapping

import hotstart

Value = str | int | float | bool

# A quote is special only at the start of a word or of its value, so `--tag=it's` is one word.
_WORD = re.compile(
    r"""(?P<head>[^\s"'=]*=)?
        (?: "(?P<double>(?:\\.|[^"\\])*)" | '(?P<single>[^']*)' | (?P<open>["'].*) )
        | \S+""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


def merge_flags(text: str, defaults: Mapping[str, Value] | Iterable[tuple[str, Value]]) -> str:
    """`text`, unchanged, followed by `--name=value` for each default that it does not set.

    A flag is set with or without dashes or a value, and by `--noname`. Names match whole. Raises
    UsageError if `text` ends inside a quote, which would swallow whatever is appended.
    """
    if not isinstance(text, str):
        raise TypeError(f"the flags must be a str, not {type(text).__name__}")
    present = set()
    for word in split_flags(text):
        name, has_value, _ = word.lstrip("-").partition("=")
        present |= {name} if has_value else {name, name.removeprefix("no")}

    for spelling, value in defaults.items() if isinstance(defaults, Mapping) else defaults:
        if not isinstance(spelling, str) or not re.fullmatch(r"-*\w[\w.-]*", spelling):
            raise hotstart.UsageError(f"{spelling!r} is not the name of a flag")
        name = spelling.lstrip("-")
        flag = f"--{name}={_spell(name, value)}"
        if name not in present:
            present.add(name)
            text += flag if text[-1:] in " \t\r\n" else f" {flag}"
    return text


def split_flags(text: str) -> list[str]:
    """The words of `text`, without their quotes. Raises UsageError if a quote is left open."""
    words = []
    for match in _WORD.finditer(text):
        head = match["head"] or ""
        if match["open"] is not None:
            raise hotstart.UsageError(f"the quote in {match[0]!r} is never closed")
        if match["double"] is not None:
            words.append(head + re.sub(r"\\(.)", r"\1", match["double"], flags=re.DOTALL))
        elif match["single"] is not None:
            words.append(head + match["single"])
        else:
            words.append(match[0])
    return words


def names_flag_file(text: str) -> bool:
    """Whether XLA would take this value of XLA_FLAGS for the name of a file that holds them."""
    return not text.lstrip().startswith("-") and os.path.isfile(text)


def _spell(name: str, value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str | int | float):
        raise TypeError(
            f"the default of {name} must be a str, a number or a bool, not {type(value).__name__}"
        )
    text = str(value)
    if re.search(r"""[\s"'\\]""", text):
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
    return text
