"""`torch_key`, the hash of all of torch's Python source, which each process would compute anew."""

from pathlib import Path
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.inductor import CODECACHE, caches_are_disabled
from hotstart.adapters.kit.probes import remember


def attach(hooks: Hooks) -> None:
    hooks.when_imported(CODECACHE, lambda codecache: _hook(hooks, codecache))


def _hook(hooks: Hooks, codecache: Any) -> None:
    stock = hooks.expect(codecache, "torch_key")
    set_stock, clear_stock = hooks.expect(stock, "set"), hooks.expect(stock, "clear")
    known: list[bytes] = []

    def torch_key(original: Original) -> bytes:
        if known:
            return known[0]
        if caches_are_disabled(hooks):
            return bytes(original())
        torch = hooks.module("torch")
        sources = [
            path
            for path in sorted(Path(torch.__file__).parent.iterdir())
            if path.is_file() or (path / "__init__.py").exists()
        ]
        value = remember(hooks.cache, "torch.source", sources, original, torch=torch.__version__)
        known.append(value)
        return value

    # Compile workers are given their parent's value.
    def set_value(value: bytes) -> None:
        set_stock(value)
        known[:] = [value]

    def clear() -> None:
        clear_stock()
        known.clear()

    vars(hooks.wrap(codecache, "torch_key", torch_key)).update(set=set_value, clear=clear)
