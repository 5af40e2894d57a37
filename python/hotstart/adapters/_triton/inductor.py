"""Inductor takes a kernel's files from `TRITON_CACHE_DIR/<hash>/`, past the cache manager.

Its static launcher loads the binary there, long after the kernel's object has gone, and its graph
cache and its packages keep a copy of the folder. So that folder is made as Triton would make it.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters import Hooks
from hotstart.adapters._triton.package import CACHE
from hotstart.adapters.kit.files import ensure_file

# Entries whose own files Inductor was given. It does not say when it has done with them.
_lent: dict[str, hotstart.Entry] = {}


def lay_out(hooks: Hooks, kernel: Any, entry: hotstart.Entry) -> None:
    """Makes or repairs the folder and points the kernel to it, if Inductor may look for it."""
    if "torch._inductor.runtime.triton_heuristics" not in sys.modules:
        return
    # Inductor sets the variable before it compiles, and its users change it as they run.
    if not (directory := os.environ.get("TRITON_CACHE_DIR")):
        return
    folder = Path(directory, hooks.module(CACHE)._base32(kernel.hash))
    paths = {name: str(folder / name) for name in kernel.metadata_group}
    (metadata,) = (name for name in paths if name.endswith(".json"))
    try:
        for name, path in paths.items():
            ensure_file(path, entry[name])
        ensure_file(folder / f"__grp__{metadata}", json.dumps({"child_paths": paths}).encode())
    except OSError:
        _lent[kernel.hash] = entry
    else:
        kernel.metadata_group = paths
