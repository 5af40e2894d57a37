"""The adapter for AWS Neuron, as a context manager. See docs/reference/neuron.md."""

import contextlib
import os
from collections.abc import Iterator

import hotstart
from hotstart.adapters._neuron import hold, scopes
from hotstart.adapters.kit.process import shared_cache

__all__ = ["neff_cache"]

_PUBLIC_REPO = "aws-neuron/optimum-neuron-cache"


@contextlib.contextmanager
def neff_cache(
    cache_dir: str | os.PathLike[str] | None = None, *, assume_target: str | None = None
) -> Iterator[None]:
    """Inside the block, Neuron compiles each graph once, whichever thread or process asks.

    Args:
        cache_dir: A Neuron cache. Its entries are used, and new ones go to its subdirectory
            `hotstart`. By default the first are where Neuron would look, and the second in
            Hotstart's usual place.
        assume_target: The chip, such as `trn1`, of those entries in Neuron's layout whose flags
            name none. Without it they are not used.
    """
    place = None if cache_dir is None else os.fsdecode(cache_dir)
    if place and not scopes.is_url(place):
        place = os.path.abspath(place)
        cache = hotstart.Cache(dir=os.path.join(place, "hotstart"))
    else:
        cache = shared_cache()
    scope = scopes.Scope(cache, place, _PUBLIC_REPO, assume_target)

    with contextlib.ExitStack() as stack:
        scopes.entered.append(scope)
        stack.callback(scopes.entered.remove, scope)
        stack.callback(hold("torch_neuronx"))
        stack.callback(hold("libneuronxla"))
        yield
