"""Facts: values of this process that a lookup works out only if a condition names them.

They say what no condition on a path can: a variable by its digest, a module or a package's file
wherever this process would find it, and what a library holds in memory.
"""

import contextlib
import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import FunctionType
from typing import Any

from hotstart import _native
from hotstart._fingerprint.scopes import globals_of

# The kinds of input, by the keywords that `Files` has for them.
FILE, STATUS, LISTING = "depends_on", "depends_on_status", "depends_on_listings"
FACT, OBSTACLE = "depends_on_values", "obstacle"

ARCHITECTURE, CPU, HOST_NAME = "the architecture", "the CPU or libc", "the host's name"
DIRECTORY, VARIABLES = "the working directory", "the set of variables"
DISTRIBUTIONS, ENVIRONMENT = "the set of installed packages", "Python's prefix"
MODULE, PLACE, SETTINGS = "the module ", "the place of ", "the settings of "
LOADED, REGISTERED = "the answer of sys.modules about ", "the classes registered with "
HOME, TEMPORARY = "the home directory", "the temporary directory"
SOURCE, LINES = "the source of ", "the text that linecache has for "
NOTHING = b"nothing"

_WORDS = {FILE: "file", STATUS: "path", LISTING: "directory"}
_KINDS = {word: kind for kind, word in _WORDS.items()}
_BESIDE = re.compile(r"the (file|path|directory) <([^>]+)>(.*)", re.DOTALL)
_PLAIN: dict[str, Callable[[], str]] = {
    ARCHITECTURE: lambda: _native.host()["arch"],
    CPU: lambda: digest(repr(_native.host())),
    HOME: lambda: os.environ.get("HOME", "/root").rstrip("/"),
    TEMPORARY: lambda: os.environ.get("TMPDIR", "/tmp").rstrip("/"),
    ENVIRONMENT: lambda: sys.prefix,
    HOST_NAME: lambda: os.uname().nodename,
    DIRECTORY: os.getcwd,
    DISTRIBUTIONS: lambda: digest(" ".join(_distributions())),
    VARIABLES: lambda: digest("=".join(counted_variables())),
}

in_key = ContextVar[Iterable[object]]("hotstart.in_key", default=())
"""What the key of the lookup in hand describes. It has functions by their bytecode alone."""

# A module's code stays as it was loaded. Loading it again gives it another spec.
_loaded: dict[str, tuple[object, str]] = {}


def fact(name: str, memo: dict[str, Any] | None = None) -> str | None:
    """None if there is no such fact. The native module asks here, with a `memo` for each pass."""
    if name.startswith("$"):
        return variable(os.environ.get(name[1:]))
    if name.startswith(MODULE):
        return _module(name.removeprefix(MODULE))
    if name.startswith(SETTINGS):
        from hotstart._observer import settings

        return settings.of(name.removeprefix(SETTINGS))
    if name.startswith(LOADED):
        return str(name.removeprefix(LOADED) in sys.modules)
    if name.startswith(SOURCE):
        return _source(name.removeprefix(SOURCE))
    if name.startswith(LINES):
        cache = globals_of(sys.modules.get("linecache")).get("cache", {})
        return digest(ascii(cache.get(name.removeprefix(LINES), ())[2:3]))
    if name.startswith(PLACE):
        home = home_of(name.removeprefix(PLACE))
        return home and os.path.realpath(home)
    if name.startswith(REGISTERED):
        from hotstart._observer import registries

        return registries.registered(name.removeprefix(REGISTERED)).decode()
    if name.startswith("what "):
        from hotstart._observer import held_facts

        return held_facts.fact(name, {} if memo is None else memo)
    if match := _BESIDE.fullmatch(name):
        word, package, rest = match.groups()
        home = home_of(package)
        return None if home is None else digest(look(_KINDS[word], home + rest))
    return _PLAIN[name]() if name in _PLAIN else None


def look(kind: str, name: str) -> bytes:
    """What a condition of that kind compares."""
    try:
        if kind == FILE:
            return _native.content_of(name)
        if kind == LISTING:
            return _native.listing_of(os.listdir(name))
        return _native.status_of(name) if kind == STATUS else os.fsencode(fact(name) or "")
    except (OSError, _native.UsageError):
        return NOTHING


def digest(value: str | bytes) -> str:
    return hashlib.sha256(os.fsencode(value)).hexdigest()[:32]


def variable(value: str | None) -> str:
    """Any may hold a secret, which not even this host's entries should show."""
    return "unset" if value is None else digest(value)


def counted_variables() -> list[str]:
    """Those that are set, less those that only name the shell, the host, the job or the rank."""
    return [name for name in _native.counted_variables() if name in os.environ]


def beside(kind: str, package: str, rest: str) -> str:
    """The name of the fact about the path `rest` below the package's home."""
    return f"the {_WORDS[kind]} <{package}>{rest}"


def home_of(package: str) -> str | None:
    """The directory that holds a top-level module or package."""
    if (file := file_of(package)) is None:
        return None
    directory, name = os.path.split(file)
    return os.path.dirname(directory) if name.startswith("__init__.") else directory


def file_of(module: str) -> str | None:
    """The file that it was or would be loaded from. Imports nothing."""
    if module in sys.modules:
        file = globals_of(sys.modules[module]).get("__file__")
        return file if isinstance(file, str) else None
    spec = _spec_of(module)
    return spec.origin if spec is not None and spec.has_location else None


def functions_in_key() -> list[FunctionType]:
    return [each for each in in_key.get() if type(each) is FunctionType]


def _source(name: str) -> str:
    """Wherever it is, since a notebook's cell has another name in each kernel."""
    import inspect

    texts = []
    for function in functions_in_key():
        if function.__code__.co_qualname == name:
            with contextlib.suppress(OSError):
                texts.append(inspect.findsource(function))
    return digest(ascii(texts))


def _distributions() -> Iterator[str]:
    for directory in sys.path:
        with contextlib.suppress(OSError):
            names = os.listdir(directory or ".")
            yield from sorted(name for name in names if name.endswith((".dist-info", ".egg-info")))


def _spec_of(module: str) -> ModuleSpec | None:
    parent, _, name = module.rpartition(".")
    if not parent:
        return find_spec(name)
    places: Iterable[str] | None = globals_of(sys.modules.get(parent)).get("__path__")
    if parent not in sys.modules and (spec := _spec_of(parent)):
        # A namespace package's own list would look for its parent, which may not be imported.
        places = getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations)
    return PathFinder.find_spec(name, list(places or ()))


def is_stub(module: str) -> bool:
    """Whether something that no import made stands in `sys.modules` under that name."""
    return module in sys.modules and globals_of(sys.modules[module]).get("__spec__") is None


def _module(name: str) -> str:
    if is_stub(name) and file_of(name) is None:
        return "barred" if sys.modules[name] is None else "a stub"
    spec = globals_of(sys.modules.get(name)).get("__spec__")
    if spec is not None and _loaded.get(name, (None,))[0] is spec:
        return _loaded[name][1]
    file = file_of(name)
    text = "absent" if file is None else digest(look(FILE, file))
    _loaded[name] = spec, text
    return text
