"""What the transparency suite runs. Each module of this package defines `PARTS`.

None imports its framework. See docs/contributing/transparency.md.
"""

import importlib
import pkgutil
from dataclasses import dataclass, field
from pathlib import Path

from subjects import Subject

PROGRAMS = Path(__file__).parents[1] / "programs"


@dataclass(frozen=True, kw_only=True)
class Part:
    """One process, which runs without Hotstart, then cold, then warm on a new host."""

    name: str
    # The framework, for its variables.
    subject: Subject
    # A module in programs/ that reports each real compile through `witness.compiled`.
    spy: str
    # A program of ours in programs/, which hands its results to `witness.result`.
    program: str = ""
    # Or pytest's arguments for the framework's own tests. `{source}` is the user's checkout.
    tests: tuple[str, ...] = ()
    # Variables for all three runs. `{source}` is replaced here too.
    environment: dict[str, str] = field(default_factory=dict)
    # The fewest tests that must pass without Hotstart, so that a part cannot shrink unnoticed.
    at_least: int = 1
    # Tests that look into the framework's own cache: a regular expression for their ids, and the
    # reason, which docs/contributing/transparency.md must give too.
    excused: dict[str, str] = field(default_factory=dict)
    # Tests that assert a hit, which an audit turns into a compile: regular expressions likewise.
    expect_hits: tuple[str, ...] = ()
    # Where it computes.
    device: str = "cpu"
    # Of a file with thousands of like tests, only this share runs, chosen by their names.
    one_in: int = 1
    # Whether it is in the slice that CI runs.
    in_slice: bool = False

    @property
    def needs_source(self):
        return any("{source}" in argument for argument in self.tests)


def all_parts():
    modules = pkgutil.iter_modules(__path__)
    return [p for m in modules for p in importlib.import_module(f"{__name__}.{m.name}").PARTS]
