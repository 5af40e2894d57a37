"""What the standard library holds only to run the process, or to spare itself work.

All else in it counts as any library's values do, so a name that is missing here costs hits and is
never wrong. Variables, modules and the levels of loggers have conditions of their own.
"""

import _thread
import os
import sys
from typing import Any

from hotstart._fingerprint.libraries import STANDARD, is_installed, library_of
from hotstart._fingerprint.scopes import globals_of

_WARNINGS = "filters onceregistry _onceregistry _filters_version"
# By package, in its modules, classes and objects.
_NAMES = {
    "_py_warnings": _WARNINGS,
    "_warnings": _WARNINGS,
    "asyncio": "_event_loop_policy _task_name_counter",
    "base64": "_a85chars _a85chars2 _b32rev _b32tab2 _b85chars _b85chars2 _b85dec",
    "concurrent": "_counter _threads_queues _threads_wakeups",
    "ctypes": "cdll pydll pythonapi",
    "inspect": "_filesbymodname modulesbyfile",
    "logging": "_at_fork_reinit_lock_weakset _handlerList _handlers _startTime manager shutdown",
    "multiprocessing": "ORIGINAL_DIR _actual_context _afterfork_counter _afterfork_registry"
    " _children _current_process _extra_reducers _finalizer_counter _finalizer_registry",
    "os": "environb",
    "posix": "environ",
    "random": "gauss_next",
    "re": "_inverted_ _value2member_map_",
    "subprocess": "_active",
    "sys": "_torch_import_started last_exc last_traceback last_type last_value meta_path"
    " path_hooks stderr stdin stdout",
    "sysconfig": "_CONFIG_VARS_INITIALIZED",
    "tempfile": "_name_sequence",
    "threading": "__del__ _active _counter _dangling _limbo _main_thread"
    " _profile_hook _shutdown_locks _thread_local_info _threading_atexits",
    # It makes them from a set.
    "tokenize": "ContStr PlainToken PseudoExtras PseudoToken String StringPrefix Token Triple"
    " endpats",
    "typing": "_cleanups _overload_registry",
    "urllib": "_hextobyte _hostprog _portprog _typeprog",
    "warnings": _WARNINGS,
    "weakref": "_dirty _index_iter _registered_with_atexit _registry",
}
_UPKEEP = {(package, name) for package, names in _NAMES.items() for name in names.split()}


def is_upkeep(package: str, name: str, value: object) -> bool:
    """Of what a module or a class of that package holds."""
    if package not in sys.stdlib_module_names:
        return False
    is_cache = "cache" in name.lower() and not callable(value) and type(value) not in (int, str)
    is_lock = type(value) in (_thread.LockType, _thread.RLock)
    return is_cache or is_lock or is_listed(package, name)


def is_listed(package: str, name: str) -> bool:
    return (package, name) in _UPKEEP


def settled(package: str, name: str, value: object) -> object:
    """The same before and after the first use, at which the library works it out."""
    if (package, name) == ("tempfile", "tempdir"):
        return None if value == os.environ.get("TMPDIR", "/tmp").rstrip("/") else value
    if (package, name) == ("sysconfig", "_CONFIG_VARS"):
        return sys.modules[package].get_config_vars()
    return value


def added_reducers(table: dict[Any, Any]) -> list[object]:
    """Of `copyreg`'s, less a library's for its own classes, which come with the same import."""
    return [row for row in list(table.items()) if not _is_one_librarys(*row)]


def _is_one_librarys(kind: type, reducer: object) -> bool:
    owner, adder = (str(getattr(e, "__module__", "")).partition(".")[0] for e in (kind, reducer))
    home = globals_of(sys.modules.get(adder))
    if adder in sys.stdlib_module_names and library_of(home) == STANDARD:
        return owner in sys.stdlib_module_names
    return owner == adder and is_installed(home)
