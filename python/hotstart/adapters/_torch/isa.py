"""The probes by which Inductor learns which vector instructions it can build and load.

Each is a C++ build and a Python process. The verdict alone is stored. The probe runs here, and not
in Inductor, because Inductor hides why one failed: a passing fault, if stored, would leave every
machine that shares the store with scalar code.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.inductor import CPP_BUILDER, VEC_ISA, caches_are_disabled
from hotstart.adapters._torch.toolchain import Toolchain
from hotstart.adapters.kit.compiler import own_compilers, preloaded

_SOURCE = "probe.cpp"
_LOAD_TIMEOUT = 60  # Seconds, as Inductor allows.
# The compiler or assembler does not know a flag or an instruction. A missing header or a full disk
# is a "fatal error" instead.
_UNSUPPORTED = re.compile(
    r"error: (unrecognized|unknown|unsupported)|:\d+: error: |Error: no such instruction"
)


class IsaProbes:
    def __init__(self, hooks: Hooks, toolchain: Toolchain) -> None:
        self._hooks = hooks
        self._toolchain = toolchain
        hooks.when_imported(VEC_ISA, self._hook)

    def _hook(self, module: Any) -> None:
        self._hooks.expect(module.VecISA, "_avx_py_load")
        self._hooks.expect(module, "python_subprocess_env")
        self._hooks.wrap(module.VecISA, "check_build", self._check_build, ("self", "code"))

    @own_compilers()
    def _check_build(self, original: Original, isa: Any, code: str) -> bool:
        if caches_are_disabled(self._hooks):
            return bool(original(isa, code))
        cpp_builder = self._hooks.module(CPP_BUILDER)
        try:
            options = cpp_builder.CppTorchOptions(vec_isa=isa, warning_all=False)
        except RuntimeError:  # There is no compiler, which is for Inductor to say.
            return bool(original(isa, code))
        builder = cpp_builder.CppBuilder("probe", [_SOURCE], options)
        compiler, flags = self._toolchain.arguments(builder)
        key = self._toolchain.key(
            "torch.isa", compiler, flags, function=code.encode(), isa=str(isa), preload=_preloaded()
        )
        with self._toolchain.stopwatch.running(), self._hooks.cache.claim(key) as claim:
            if claim.entry is not None:
                return claim.entry.text("works") == "yes"
            (claim.scratch / _SOURCE).write_text(code)
            library = claim.scratch / builder.get_target_file_path()
            works = self._probe(isa, compiler + flags, library)
            if works is not None:
                claim.publish({"works": b"yes" if works else b"no"})
                return works
        return bool(original(isa, code))

    def _probe(self, isa: Any, command: list[str], library: Path) -> bool | None:
        """Whether the library builds and loads, or None if another try might end differently."""
        try:
            self._toolchain.run(command, library.parent)
        except Exception as error:
            return False if _UNSUPPORTED.search(getattr(error, "output", None) or "") else None
        module = self._hooks.module(VEC_ISA)
        script = isa._avx_py_load.replace('"__lib_path__"', repr(str(library)))
        environment = getattr(isa, "_build_probe_env", module.python_subprocess_env)()
        try:
            load = subprocess.run(
                [sys.executable, "-c", script],
                cwd=library.parent,
                env=environment,
                capture_output=True,
                timeout=_LOAD_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            return None
        if load.returncode == 0:
            return True
        return False if f"{library}: undefined symbol".encode() in load.stderr else None


def _preloaded() -> list[hotstart.File | str]:
    """The preloaded libraries, which may define symbols that a probe needs."""
    return [hotstart.File(name) if os.path.isfile(name) else name for name in preloaded()]
