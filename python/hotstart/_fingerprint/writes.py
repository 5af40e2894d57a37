"""The uses of a value that provably learn nothing of it, such as `calls.append(x)`."""

import inspect
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from hotstart._fingerprint.bytecode import Write

_LOGGING = {"critical", "debug", "error", "exception", "info", "log", "warning"}
_PUTTING = {"put", "put_nowait"}
# For these very classes, the methods that tell their caller nothing of the contents.
_MUTATORS = {
    "builtins.bytearray": {"append", "clear", "extend"},
    "builtins.dict": {"clear", "update"},
    "builtins.list": {"append", "clear", "extend", "insert"},
    "builtins.set": {"add", "clear", "update"},
    "collections.Counter": {"clear"},
    "collections.OrderedDict": {"clear", "update"},
    "collections.defaultdict": {"clear", "update"},
    "collections.deque": {"append", "appendleft", "clear", "extend"},
    "_io.BytesIO": {"write"},
    "_io.StringIO": {"write"},
    "_queue.SimpleQueue": _PUTTING,
    "logging.Logger": _LOGGING,
    "logging.RootLogger": _LOGGING,
    "multiprocessing.queues.Queue": {"put"},
    "multiprocessing.queues.SimpleQueue": {"put"},
    "multiprocessing.synchronize.Event": {"clear", "set"},
    "queue.Queue": {"put"},
    "threading.Event": {"clear", "set"},
    "weakref.WeakKeyDictionary": {"clear"},
    "_weakrefset.WeakSet": {"add", "clear"},
}
_MAPS = frozenset(
    {"builtins.dict", "collections.Counter", "collections.OrderedDict", "collections.defaultdict"}
    | {"weakref.WeakKeyDictionary", "weakref.WeakValueDictionary"}
)
_NUMBERS = (int, float)
_PLAIN_OWNERS = (object, type, FunctionType, ModuleType, SimpleNamespace)


def seen_by_write(value: Any, path: list[str], write: Write | None) -> tuple[object, ...] | None:
    """All that a write at the end of `path` can depend on. None if that may be any of `value`."""
    if write is None:
        return None
    takes_name = write in (Write.CALL, Write.SET_ATTRIBUTE, Write.COUNT_ATTRIBUTE)
    if takes_name and not path:
        return None
    for name in path[:-1] if takes_name else path:
        if not _is_plain_attribute(value, name) or name not in vars(value):
            return None
        value = vars(value)[name]

    kind = f"{type(value).__module__}.{type(value).__qualname__}"
    match write:
        case Write.CALL if path[-1] in _MUTATORS.get(kind, ()):
            return () if path[-1] not in getattr(value, "__dict__", ()) else None
        case Write.COUNT if type(value) in _NUMBERS:
            return ()
        case Write.SET_ATTRIBUTE if _is_plain_attribute(value, path[-1]):
            return ()
        case Write.COUNT_ATTRIBUTE if _is_plain_attribute(value, path[-1]):
            return () if type(vars(value).get(path[-1])) in _NUMBERS else None
        case Write.SET_ITEM if kind in _MAPS:
            return ()
        case Write.SET_ITEM if type(value) is list:
            return (len(value),)
        case Write.COUNT_ITEM if type(value) is list and _are_numbers(value):
            return (len(value),)
        case Write.COUNT_ITEM if kind in _MAPS and _are_numbers(value.values()):
            starts_at_zero = getattr(value, "default_factory", None) in _NUMBERS
            if starts_at_zero or kind == "collections.Counter":
                return ()
            return tuple(value) if type(value) is dict else None
    return None


def _are_numbers(values: Any) -> bool:
    return all(type(each) in _NUMBERS for each in tuple(values))


def _is_plain_attribute(owner: object, name: str) -> bool:
    """Whether it lives in the owner's `__dict__`, with no code to run on the way there."""
    kind = type(owner)
    for hook in ("__getattribute__", "__setattr__"):
        if next(base for base in kind.__mro__ if hook in vars(base)) not in _PLAIN_OWNERS:
            return False
    member = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
    return hasattr(owner, "__dict__") and not inspect.isdatadescriptor(member)
