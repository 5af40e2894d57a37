"""The settings that libraries keep in native code, where no outline sees them."""

import sys
from collections.abc import Callable
from typing import Any

from hotstart._fingerprint.outline import Sketcher


def _of_torch(torch: Any) -> object:
    backends = torch.backends
    holders = backends, backends.cuda.matmul, backends.cudnn
    return (
        torch.get_default_dtype(),
        torch.is_grad_enabled(),
        torch.are_deterministic_algorithms_enabled(),
        [(torch.is_autocast_enabled(d), torch.get_autocast_dtype(d)) for d in ("cpu", "cuda")],
        [holder.fp32_precision for holder in holders],
    )


READERS: dict[str, Callable[[Any], object]] = {
    "jax": lambda jax: jax._src.config.trace_context(),
    "torch": _of_torch,
}


def of(package: str) -> str | None:
    """None if they cannot be read."""
    if package not in sys.modules:
        return "not imported"
    try:
        return Sketcher()(package, "", READERS[package](sys.modules[package]))
    except Exception:  # Its import is under way, or this release has other names.
        return None
