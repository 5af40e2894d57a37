"""The adapters for the two ways in which the Neuron SDK calls its compiler.

An installation and any number of `neff_cache` blocks may overlap, and end in any order. So they
share one set of patches for each package, which lasts while any of them holds it.
"""

import collections
import os
import threading
from collections.abc import Callable

from hotstart.adapters import Hooks
from hotstart.adapters._neuron import cc_wrapper, trace

_ENTRY_POINTS = {
    "torch_neuronx": ("torch_neuronx.xla_impl.trace", trace.attach),
    "libneuronxla": ("libneuronxla.neuron_cc_wrapper", cc_wrapper.attach),
}

# It is taken under the interpreter's import locks, so nothing may be imported while it is held.
_lock = threading.RLock()
_holders: collections.Counter[str] = collections.Counter()
_patches: dict[str, Hooks] = {}


def attach_torch_neuronx(hooks: Hooks) -> None:
    hooks.on_detach(hold("torch_neuronx"))


def attach_libneuronxla(hooks: Hooks) -> None:
    hooks.on_detach(hold("libneuronxla"))


def hold(package: str) -> Callable[[], None]:
    """Patches the package, now or at its import. Returns the function that lets go."""
    name, attach = _ENTRY_POINTS[package]
    with _lock:
        _holders[package] += 1
        if package not in _patches:
            hooks = _patches[package] = Hooks(package)
            hooks.when_imported(name, lambda module: attach(hooks, module))

    def release() -> None:
        with _lock:
            _holders[package] -= 1
            if not _holders[package]:
                _patches.pop(package).detach()

    return release


def _unlock_in_child() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_unlock_in_child)
