"""What the compiler reads of this process, beside the code and what is registered for it."""

import sys
from typing import Any

from hotstart.adapters import _llvm_options

# All of numba.config counts, but for these.
_IGNORED = frozenset(
    # They are in the key as the target.
    {"CPU_FEATURES", "CPU_NAME", "ENABLE_AVX"}
    # They are in the key of code that calls `set_num_threads` or `gdb`.
    | {"GDB_BINARY", "NUMBA_NUM_THREADS"}
    # They are read as the code is loaded or run.
    | {"ENABLE_SYS_MONITORING", "FUNCTION_CACHE_SIZE", "NUMBA_DEFAULT_NUM_THREADS"}
    | {"THREADING_LAYER", "THREADING_LAYER_PRIORITY", "USE_LLVMLITE_MEMORY_MANAGER"}
    # They are for Numba's own cache.
    | {"CACHE_DIR", "CACHE_LOCATOR_CLASSES", "DEBUG_CACHE"}
)
# With one of these, the user wants what the compile prints or writes on its way.
_REPORTS = (
    *("ANNOTATE", "DEBUG_ARRAY_OPT_STATS", "DEBUG_FRONTEND", "DEBUG_INLINE_CLOSURE"),
    *("DEBUG_PRINT_", "DEBUG_TYPEINFER", "DUMP_", "HTML", "JIT_COVERAGE", "LLVM_PASS_TIMINGS"),
    *("PARALLEL_DIAGNOSTICS", "TRACE"),
)


class Settings:
    def __init__(self, numba: Any) -> None:
        self._numba = numba
        self._casts: list[str] = []

    def note_cast(self, original: Any, source: Any, target: Any, kind: Any) -> Any:
        """The rules for implicit casts lie in native code, so a change is seen as it is made."""
        self._casts.append(f"{source}:{kind.name}:{target}")
        return original(source, target, kind)

    def describe(self, codegen: Any) -> str:
        """It leaves out those that are zero, to be short enough for `hotstart why` to show."""
        self._numba.config.reload_config()  # As each compile does.
        parfor = sys.modules.get("numba.parfors.parfor")
        values = self._counted() | {
            "casts": self._casts,
            "first_opt": (codegen._opt_level, codegen._loopvect),
            "llvm_options": _llvm_options.given,
            "sequential_parfors": getattr(parfor, "sequential_parfor_lowering", False),
            "target": self._numba.core.target_extension.current_target(),
            "typed_pointers": getattr(
                sys.modules["llvmlite"], "ir_layer_typed_pointers_enabled", 0
            ),
        }
        return " ".join(f"{name}={value!r}" for name, value in values.items() if value != 0)

    def report_asked_for(self) -> str | None:
        """The name of a setting that asks for one."""
        for name, value in self._counted().items():
            is_report = name.startswith(_REPORTS) or name in ("DEBUG", "DEBUG_ARRAY_OPT")
            if is_report and value and value != "none":
                return name
        return None

    def is_watched(self) -> bool:
        """Whether the program listens for compiles."""
        listeners = self._numba.core.event._registered
        return any(listeners.get(kind) for kind in ("numba:compile", "numba:run_pass"))

    def _counted(self) -> dict[str, object]:
        return {
            name: value
            for name, value in sorted(vars(self._numba.config).items())
            if name.isupper() and name[0] != "_" and name not in _IGNORED and "CUDA" not in name
        }
