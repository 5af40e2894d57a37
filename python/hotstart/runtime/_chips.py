"""Which accelerator this machine has, from sysfs alone.

Asking a cloud's metadata server would put the network, and its timeouts, into every start.
"""

import os
from pathlib import Path

_SYSFS = Path("/sys")
_GOOGLE = "0x1ae0"
# The second and third generations share their number, and 0x0056 has no public name.
_TPUS = {
    "0x0027": "v3",
    "0x0056": "unnamed",
    "0x005e": "v4",
    "0x0062": "v5p",
    "0x0063": "v5e",
    "0x006f": "v6e",
    "0x0076": "7x",
}


def tpu() -> str | None:
    """The kind of TPU on the PCI bus, such as `v5e`."""
    for device in sorted(_SYSFS.glob("bus/pci/devices/*")):
        if _read(device / "vendor") == _GOOGLE and (kind := _TPUS.get(_read(device / "device"))):
            return kind
    return None


def neuron() -> str:
    """The family that Neuron compiles for by default, such as `trn2`."""
    instance_type = _read(_SYSFS / "devices/virtual/dmi/id/product_name")
    return os.environ.get("NEURON_PLATFORM_TARGET_OVERRIDE") or instance_type.partition(".")[0]


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
