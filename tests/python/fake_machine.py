"""A machine whose accelerators, packages and variables are those that a test gives it."""

import importlib
import os
import socket
import sys
import textwrap

import pytest

import hotstart
from hotstart.runtime import _chips, _xla

_PREFIXES = (
    *("XLA_", "PJRT_", "TPU_", "LIBTPU_", "PTXLA_", "PT_XLA_", "NEURON_", "TF_", "GRPC_", "GPU_"),
    *("ALLOW_MULTIPLE_", "HF_", "HUGGING", "CUSTOM_CACHE_"),
)


class Machine:
    def __init__(self, root):
        self.root = root
        self.site = root / "site"
        self.site.mkdir()

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        return str(path)

    def add_tpu(self, device, vendor="0x1ae0"):
        self.write(f"sys/bus/pci/devices/{vendor}{device}/vendor", vendor + "\n")
        self.write(f"sys/bus/pci/devices/{vendor}{device}/device", device + "\n")

    def add_library(self, path):
        """Puts a file in a package that must not be imported."""
        self.write(f"site/{path.partition('/')[0]}/__init__.py", "raise SystemExit('imported')")
        return self.write(f"site/{path}", path)

    def install(self, name, version="1.0", entry_points=""):
        directory = f"site/{name.replace('-', '_')}-{version}.dist-info"
        self.write(f"{directory}/METADATA", f"Name: {name}\nVersion: {version}\n")
        self.write(f"{directory}/entry_points.txt", entry_points)


@pytest.fixture(autouse=True)
def machine(tmp_path_factory, monkeypatch):
    """It also undoes what the test does to the environment and the imported modules."""
    made = Machine(tmp_path_factory.mktemp("machine"))
    environment, modules = dict(os.environ), set(sys.modules)
    for name in environment:
        if name.startswith(_PREFIXES) or name.lower().endswith("_proxy"):
            del os.environ[name]
    monkeypatch.syspath_prepend(made.site)
    monkeypatch.setattr(_chips, "_SYSFS", made.root / "sys")
    monkeypatch.setattr(_xla, "_logged", set())

    def loopback_only(host, *arguments, resolve=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            pytest.fail(f"the test tried to reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    hotstart.uninstall()
    yield made
    hotstart.uninstall()
    os.environ.clear()
    os.environ.update(environment)
    for name in set(sys.modules) - modules:
        if (getattr(sys.modules[name], "__file__", None) or "").startswith(str(made.root)):
            del sys.modules[name]
