"""What the contract suite and the benchmark need to know of each framework.

Each module of this package defines `SUBJECT`, and does not import its framework.
"""

import importlib
import pkgutil
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Subject:
    """A framework, and a small program that compiles with it. See programs/probe.py."""

    # The adapter's name.
    name: str
    # Names in programs/, or whole paths. The first is run, and imports the others.
    files: tuple[str, ...]
    # The variables that place the framework's own caches. They are set to private directories.
    directory_variables: tuple[str, ...]
    # An edit that changes the result, as (file, old text, new text).
    edit: tuple[str, str, str]
    # What `hotstart why` says of that edit, as a regular expression.
    edit_explained: str
    # The names of the keys whose entries that edit changes.
    edit_changes: tuple[str, ...]
    # A function that the adapter checks, as "module:attribute.path", to be given another signature.
    hook: str
    # Variables that make the framework compile for a lesser target, such as AVX2 on AVX-512.
    lesser_target: dict[str, str]
    # What `hotstart why` says of those, as a regular expression.
    target_explained: str
    # Variables for every run.
    environment: dict[str, str] = field(default_factory=dict)
    # Further variables for runs without Hotstart, to get the best from the framework's own cache.
    stock_environment: dict[str, str] = field(default_factory=dict)
    # Further variables for runs without any cache of the framework's results.
    uncached_environment: dict[str, str] = field(default_factory=dict)
    # The most that a warm first call may take, as a share of the stock cache's.
    warm_target: float = 1.0
    # Whether it is in the environment of `./dev test ecosystem` alone.
    is_ecosystem: bool = False
    # The variable that names its Python, if that is not the tests' own.
    python_variable: str | None = None


def all_subjects(*, ecosystem=False):
    modules = pkgutil.iter_modules(__path__)
    subjects = (importlib.import_module(f"{__name__}.{module.name}").SUBJECT for module in modules)
    return [subject for subject in subjects if subject.is_ecosystem == ecosystem]
