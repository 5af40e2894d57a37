"""Inductor's list of the vector ISAs that work, probed only as far as it is read.

Inductor probes every ISA of the CPU, for seconds each, and then as a rule takes the first.
"""

import functools
import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.inductor import VEC_ISA

_turns: dict[int, threading.RLock] = {}  # By process, since a fork may copy one that is held.


class IsaList:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._valid: Sequence[Any] | None = None
        hooks.when_imported(VEC_ISA, self._hook)

    @property
    def was_asked_for(self) -> bool:
        """If not, this process has neither written nor loaded C++ for a CPU kernel."""
        return self._valid is not None

    def picked(self) -> str:
        """The ISA that Inductor writes C++ for, with its flags. It may run probes."""
        isa = self._hooks.module(VEC_ISA).pick_vec_isa()
        return f"{isa} {isa.build_arch_flags()}"

    def _hook(self, module: Any) -> None:
        hooks = self._hooks
        hooks.expect(module, "supported_vec_isa_list")
        hooks.expect(module, "x86_isa_checker")
        clear_stock = hooks.expect(hooks.expect(module, "valid_vec_isa_list"), "cache_clear")

        def valid_isas(original: Original) -> Sequence[Any]:
            if self._valid is None:
                features = set(module.x86_isa_checker())
                isas = [i for i in module.supported_vec_isa_list if set(str(i).split()) <= features]
                # Inductor probes no ISA in making the list of another architecture.
                self._valid = _Working(isas) if isas else original()
            return self._valid

        def clear() -> None:
            clear_stock()
            self._valid = None

        vars(hooks.wrap(module, "valid_vec_isa_list", valid_isas)).update(cache_clear=clear)


class _Working(Sequence[Any]):
    """The ISAs that are true. To ask one is to run its probes, so each is asked once at most."""

    def __init__(self, isas: list[Any]) -> None:
        self._isas = isas
        self._probe = functools.cache(bool)

    def _works(self, isa: Any) -> bool:
        """A probe changes its ISA's flags while it runs, and vLLM loads graphs on many threads."""
        with _turns.setdefault(os.getpid(), threading.RLock()):
            return self._probe(isa)

    def __iter__(self) -> Iterator[Any]:
        return filter(self._works, self._isas)

    def __bool__(self) -> bool:
        return any(map(self._works, self._isas))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: Any) -> Any:
        needed = index + 1 if isinstance(index, int) and index >= 0 else None
        return list(itertools.islice(self, needed))[index]
