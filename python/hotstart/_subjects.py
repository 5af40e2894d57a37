"""Tells apart, for people and for `why`, the functions that share a name."""

import os
from types import CodeType


def in_file(title: str, name: str, path: str, line: int) -> str:
    """For `Key.about`: the title, with the file of the function of that name, and a lambda's line.

    A notebook's cell is no file, and gets another path with each edit, so it is left out.
    """
    if not os.path.isfile(path):
        return title
    place = os.path.basename(path) + (f":{line}" if name == "<lambda>" else "")
    return f"{title} in {place}".lstrip()


def subject_of(title: str, code: CodeType | None) -> str:
    """The same for the function that has this code."""
    if code is None:
        return title
    return in_file(title, code.co_name, code.co_filename, code.co_firstlineno)
