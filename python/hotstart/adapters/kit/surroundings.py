"""What a function may read from outside the program, as far as the names in its code tell."""

import os
from types import CodeType, FunctionType

from hotstart.adapters.kit.code import Walk, library_of

SILENT_READERS = frozenset(
    {"exists", "getmtime", "getsize", "is_dir", "is_file", "isdir", "isfile", "stat"}
    | {"from_file", "load_file", "safe_open"}
)
"""They look at files, and no audit event reports it."""

_VARIABLE_READERS = frozenset({"environ", "getenv"})


def add_surroundings(walk: Walk, function: FunctionType, readers: frozenset[str]) -> None:
    """Refuses the program's own function if it uses the environment or one of `readers`.

    The variables that a library's function may read are those that it spells out.
    """
    names, texts = _words(function.__code__)
    library = library_of(function.__globals__)
    if library is None and names & (readers | _VARIABLE_READERS):
        walk.place = function.__qualname__
        walk.refuse("looks at a file or the environment", "")
    if library is not None:
        variables = sorted(texts & os.environ.keys()) if names & _VARIABLE_READERS else ()
        walk.add((library, *((name, os.environ[name]) for name in variables)))


def _words(code: CodeType) -> tuple[set[str], set[str]]:
    """The names and the literal strings in it, and in the code that is nested in it."""
    names, texts = set(code.co_names), {each for each in code.co_consts if isinstance(each, str)}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_names, inner_texts = _words(inner)
            names |= inner_names
            texts |= inner_texts
    return names, texts
