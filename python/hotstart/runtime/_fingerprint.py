"""All that a runtime's set-up contributes to the code that it compiles."""

import os
import shutil
from pathlib import Path
from typing import Any

import hotstart
from hotstart.runtime import _chips, _environment
from hotstart.runtime._libraries import Library, find_library, find_libtpu, find_neuron


def fingerprint(device: str | None = None) -> dict[str, Any]:
    """Fields for a `Key`: `device`, `chip`, `flags`, `variables` and `libraries`.

    They describe the environment as it is now, for `device`, else for PJRT_DEVICE, else for the
    CPU. The order of independent flags does not count, nor do the paths of logs, dumps and
    libraries.
    """
    device = (device or os.environ.get("PJRT_DEVICE") or "CPU").upper()
    family = device.partition("_")[0]

    chip = None
    if family == "TPU":
        chip, libraries = _chips.tpu(), {"libtpu": _digest(find_libtpu())}
    elif family == "NEURON":
        chip = _chips.neuron()
        libraries = {"libneuronpjrt": _digest(find_neuron()), **neuron_compiler()}
    else:
        libraries = {"plugin": _digest(find_library("PJRT_LIBRARY_PATH"))}

    return {
        "device": device,
        "chip": chip,
        "flags": _environment.flags(family),
        "variables": _environment.variables(family),
        "libraries": {name: identity for name, identity in libraries.items() if identity},
    }


def neuron_compiler() -> dict[str, str | None]:
    """The packages that compile for Neuron. They run whichever neuronx-cc is on PATH."""
    found = {name: _version(name) for name in ("neuronx-cc", "libneuronxla", "nki")}
    if (program := shutil.which("neuronx-cc")) is not None:
        # A package's script holds only the path of its Python, and a wrapper may hold flags.
        script = Path(program).resolve()
        sites = [str(site) for site in script.parent.parent.glob("lib/python*/*-packages")]
        run = (
            _version("neuronx-cc", path=sites)
            or hotstart.Key("file", it=hotstart.File(script)).hex()
        )
        if run != found["neuronx-cc"]:
            found["neuronx-cc on PATH"] = run
    return found


def _digest(library: Library | None) -> str | None:
    from hotstart._shared_cache import shared_cache
    from hotstart.adapters.kit.libraries import library_digest

    if library is None:
        return None
    try:
        return library_digest(shared_cache(), os.path.abspath(library.path))
    except OSError:  # A bare name is for the dynamic loader to find.
        return f"unread:{library.path}"


def _version(distribution: str, **where: Any) -> str | None:
    import importlib.metadata

    found = importlib.metadata.distributions(name=distribution, **where)
    return next((each.version for each in found), None)
