"""Triton's settings. Its own key has only some of the variables that its compiler reads."""

import os
import shutil
import sys
from typing import Any

import hotstart
from hotstart.adapters._triton.package import KNOBS

# Every knob counts but these, which say where things are kept and how kernels are launched.
_IDLE_GROUPS = frozenset({"autotuning", "build", "cache", "proton", "redis"})
_IDLE_KNOBS = frozenset(
    {"cuobjdump", "front_end_debugging", "libcuda_path", "libhip_path", "nvdisasm"}
)


def settings() -> dict[str, Any]:
    """Key fields for those that are set, by their variables' names. A file counts by its content.

    Raises TypeError for one that names a directory, whose files the compiler would read.
    """
    knobs = sys.modules[KNOBS]
    found = dict(sys.modules["triton._C.libtriton"].get_cache_invalidating_env_vars())
    for group_name, group in list(vars(knobs).items()):
        if not isinstance(group, knobs.base_knobs) or group_name in _IDLE_GROUPS:
            continue
        for name, knob in vars(type(group)).items():
            if name in _IDLE_KNOBS or name.startswith("_"):
                continue
            if isinstance(knob, knobs.env_base):
                name, value = knob.key, vars(group).get(name, os.environ.get(knob.key))
            else:  # Some are plain attributes, read from their variables once.
                value = getattr(group, name) or None
            if isinstance(value, bool | int | str):
                found[name] = str(value)
    return {name: _value(name, value) for name, value in sorted(found.items())}


def _value(name: str, text: str) -> Any:
    if "PATH" not in name and os.sep not in text:
        return text
    paths = [shutil.which(path) or path for path in text.split(os.pathsep)]
    if any(map(os.path.isdir, paths)):
        raise TypeError(f"{name} names a directory")
    return [hotstart.File(path) if os.path.isfile(path) else path for path in paths]
