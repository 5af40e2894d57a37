"""What tells one C or C++ compiler from another in a key."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence
from typing import Any

import hotstart
from hotstart.adapters.kit.probes import remember

# All that the manuals of gcc, clang and ld name as changing what they write.
_VARIABLES = (
    *("C_INCLUDE_PATH", "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"),
    *("COMPILER_PATH", "GCC_EXEC_PREFIX", "GNUTARGET", "LDEMULATION", "SOURCE_DATE_EPOCH"),
    *("CCC_OVERRIDE_OPTIONS", "CLANG_NO_DEFAULT_CONFIG", "NIX_CFLAGS_COMPILE", "NIX_LDFLAGS"),
)


def compiler_variables() -> dict[str, str]:
    """A key field for the environment of a compiler that is started now."""
    return {name: os.environ[name] for name in _VARIABLES if name in os.environ}


def compiler_identity(
    cache: hotstart.Cache, command: str, *, language: str = "c", flags: Sequence[str] = ()
) -> dict[str, Any]:
    """A key field for the compiler that `command` runs: its version, target and programs' content.

    It holds no path, and starts the compiler only once per machine. Raises OSError or
    CalledProcessError if the compiler cannot be run.
    """
    program = shutil.which(command)
    if program is None:
        raise FileNotFoundError(f"there is no compiler named {command!r}")
    # A wrapper such as ccache runs the next program of its name on PATH.
    name = os.path.basename(program)
    namesakes = filter(None, (shutil.which(name, path=place) for place in os.get_exec_path()))
    parts = ("cc1" if language == "c" else "cc1plus", "as", "ld")

    def ask(flag: str, *, check: bool = True) -> bytes:
        environment = {**os.environ, "LC_ALL": "C"}
        answer = subprocess.run(
            [program, *flags, flag], capture_output=True, check=check, env=environment
        )
        return answer.stdout.partition(b"\n")[0]  # Later lines name the installation's directory.

    def ask_all() -> bytes:
        places = (ask(f"-print-prog-name={part}", check=False) for part in parts)
        return b"\n".join([ask("--version"), ask("-dumpmachine"), *places])

    question = {"parts": parts, "flags": list(flags), "variables": compiler_variables()}
    answers = remember(cache, "compiler.identity", [program, *namesakes], ask_all, **question)
    version, target, *places = answers.split(b"\n")
    # clang has no cc1plus, and both give a bare name for what they will look for on PATH.
    found = zip(parts, (shutil.which(os.fsdecode(place)) for place in places), strict=True)
    return {
        "version": version.decode(errors="replace"),
        "target": target.decode(errors="replace"),
        "driver": hotstart.File(program),
        **{part: hotstart.File(path) for part, path in found if path},
    }
