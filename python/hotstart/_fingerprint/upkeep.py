"""What the standard library holds only to run the process, or to spare itself work.

All else in it counts as any library's values do, so a name that is missing here costs hits and is
never wrong. Where code asks about one that is here, the observer has a condition of its own.
"""

import _thread
import os
import sys
from typing import Any, cast

from hotstart._fingerprint.libraries import is_installed, is_standard
from hotstart._fingerprint.scopes import globals_of

_WARNINGS = "filters onceregistry _onceregistry _filters_version"
# By package, in its modules, classes and objects.
_NAMES = {
    "_ctypes": "_pointer_type_cache",
    "_py_warnings": _WARNINGS,
    "_strptime": "_TimeRE_cache _regex_cache",
    "_warnings": _WARNINGS,
    "asyncio": "_event_loop_policy _iscoroutine_typecache _task_name_counter",
    "base64": "_a85chars _a85chars2 _b32rev _b32tab2 _b85chars _b85chars2 _b85dec",
    "concurrent": "_counter _threads_queues _threads_wakeups",
    "ctypes": "_c_functype_cache _pointer_type_cache _pointer_type_cache_fallback",
    "dataclasses": "repr_running",
    "encodings": "_cache",
    "filecmp": "_cache",
    "hashlib": "__builtin_constructor_cache",
    "inspect": "_filesbymodname modulesbyfile",
    "linecache": "_interactive_cache cache",
    "logging": "_at_fork_reinit_lock_weakset _handlerList _handlers _startTime manager shutdown",
    "multiprocessing": "ORIGINAL_DIR _actual_context _afterfork_counter _afterfork_registry"
    " _children _current_process _extra_reducers _finalizer_counter _finalizer_registry",
    "os": "environb",
    "platform": "_os_release_cache _platform_cache _sys_version_cache",
    "posix": "environ",
    "random": "gauss_next",
    "re": "_cache _cache2 _inverted_ _value2member_map_",
    "reprlib": "repr_running",
    "subprocess": "_active",
    "sys": "_torch_import_started breakpointhook displayhook excepthook last_exc last_traceback"
    " last_type last_value meta_path path_hooks path_importer_cache stderr stdin stdout"
    " unraisablehook",
    "sysconfig": "_CONFIG_VARS_INITIALIZED",
    "tempfile": "_name_sequence",
    "threading": "__del__ _active _counter _dangling _limbo _main_thread"
    " _profile_hook _shutdown_locks _thread_local_info _threading_atexits excepthook",
    # It makes them from a set.
    "tokenize": "ContStr PlainToken PseudoExtras PseudoToken String StringPrefix Token Triple"
    " endpats",
    "typing": "_caches _cleanups _overload_registry",
    "urllib": "_hextobyte _hostprog _portprog _typeprog",
    "warnings": _WARNINGS,
    "weakref": "_dirty _index_iter _registered_with_atexit _registry",
    "xml": "_cache",
}
_UPKEEP = {(package, name) for package, names in _NAMES.items() for name in names.split()}


def is_upkeep(package: str, name: str, value: object) -> bool:
    """Of what a module or a class of that package holds."""
    is_lock = type(value) in (_thread.LockType, _thread.RLock)
    return is_standard(package) if is_lock else is_listed(package, name)


def is_listed(package: str, name: str) -> bool:
    return (package, name) in _UPKEEP and is_standard(package)


def settled(package: str, name: str, value: object) -> object:
    """The same before and after the first use, at which the library works it out."""
    if (package, name) == ("tempfile", "tempdir"):
        return None if value == os.environ.get("TMPDIR", "/tmp").rstrip("/") else value
    if (package, name) == ("platform", "_uname_cache") and issubclass(type(value), tuple):
        return None if tuple.__getitem__(cast(Any, value), slice(5)) == os.uname()[:5] else value
    if (package, name) == ("sysconfig", "_CONFIG_VARS"):
        return sys.modules[package].get_config_vars()
    return value


def added_reducers(table: dict[Any, Any]) -> list[object]:
    """Of `copyreg`'s, less a library's for its own classes, which come with the same import."""
    return [row for row in list(table.items()) if not _is_one_librarys(*row)]


def _is_one_librarys(kind: type, reducer: object) -> bool:
    owner, adder = (str(getattr(e, "__module__", "")).partition(".")[0] for e in (kind, reducer))
    if is_standard(adder):
        return is_standard(owner)
    return owner == adder and is_installed(globals_of(sys.modules.get(adder)))
