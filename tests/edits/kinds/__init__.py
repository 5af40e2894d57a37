"""The kinds of change that the edit suite makes. Each module `*_kinds` defines `EDITS`.

None imports its framework. See docs/contributing/testing.md.
"""

import importlib
import pkgutil
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from subjects import Subject

Kind = Literal[
    "code", "constant", "default", "closure", "registration", "setting", "variable", "library"
]


# A change inside the standard library, and an expression that gives its value by way of that.
STANDARD_CHANGE = "import calendar; calendar.mdays[1] = $value"
STANDARD_VALUE = "calendar.monthrange(2001, 1)[1]"


def numbers(generator):
    return generator.sample(range(2, 100), 2)


def one_of(*choices):
    return lambda generator: generator.sample(choices, 2)


def added(text):
    """Text that one of the two versions has, and the other lacks."""
    return one_of("", text)


@dataclass(frozen=True)
class Adapter:
    name: str
    # The framework, for its variables.
    subject: Subject
    # Python that runs once, before a process is forked for each program. It starts no thread.
    # Without any, each program is a new interpreter.
    imports: str
    # Python that stands first in each `program.py`. Its `lookups()`, if any, gives hits and misses.
    prelude: str = ""
    # Modules of tests/frameworks/programs that the prelude imports.
    helpers: tuple[str, ...] = ()
    # Variables for the runs under Hotstart.
    environment: dict[str, str] = field(default_factory=dict)
    # Variables for the run without it too.
    for_all: dict[str, str] = field(default_factory=dict)
    # Words of a warning about another adapter, which is no fault here.
    expected_warning: str | None = None
    # The command of ./dev whose environment has the framework.
    suite: Literal["edits", "xla", "ecosystem"] = "edits"


@dataclass(frozen=True)
class Edit:
    """A program with one thing that changes, written `$value` in any of its texts."""

    kind: Kind
    name: str
    # `program.py`, whose `result()` returns an array, or what JSON can hold. It may be indented.
    program: str
    # Gives the value before the change and after it.
    values: Callable[[random.Random], list] = numbers
    # Other files. A module in `site-packages/` is installed there, as a wheel would be.
    files: dict[str, str] = field(default_factory=dict)
    # Variables. A program that has some is not forked, so that they count from its start.
    environment: dict[str, str] = field(default_factory=dict)
    # False if Hotstart cannot know all that the compile read, and so must do it again each time.
    is_cached: bool = True


def all_edits():
    """Each adapter with each of its edits."""
    names = (m.name for m in pkgutil.iter_modules(__path__) if m.name.endswith("_kinds"))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return [(module.ADAPTER, edit) for module in modules for edit in module.EDITS]
