"""What tells one C or C++ compiler from another in a key."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import hotstart
from hotstart import _native
from hotstart._install import compilers
from hotstart.adapters.kit.probes import remember

# Of those that `hotstart exec` counts, these are for the loader and nvcc, and differ by host.
_IDLE = ("LD_LIBRARY_PATH", "LD_PRELOAD", "NVCC_")


@contextlib.contextmanager
def own_compilers() -> Iterator[None]:
    """The compilers that this thread starts inside are not cached: the caller stores the result."""
    with compilers.left_alone():
        yield


def preloaded() -> list[str]:
    """The libraries in LD_PRELOAD, but for Hotstart's own."""
    return _native.users_preload().replace(":", " ").split()


def compiler_variables(command: str) -> dict[str, str]:
    """A key field for the environment of the compiler that `command` would start now.

    Raises FileNotFoundError if there is none.
    """
    names = _native.compiler_variables(command)
    if names is None:
        raise FileNotFoundError(f"there is no compiler named {command!r}")
    return {name: os.environ.get(name, "") for name in names if not name.startswith(_IDLE)}


def compiler_identity(
    cache: hotstart.Cache, command: str, *, language: str = "c", flags: Sequence[str] = ()
) -> dict[str, Any]:
    """A key field for the compiler that `command` runs: its version, target and programs' content.

    It holds no path, and starts the compiler only once per machine. Raises OSError or
    CalledProcessError if the compiler cannot be run.
    """
    variables, program = compiler_variables(command), shutil.which(command) or command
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

    question = {"parts": parts, "flags": list(flags), "variables": variables}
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


def preprocess(command: Sequence[str], text: bytes) -> tuple[bytes, dict[str, list[str]]] | None:
    """What gcc or clang makes of C++ `text`, macros included, and the conditions for `Files`.

    It runs in an empty directory, under the tracer of `hotstart exec`. None if it fails, or if what
    it read cannot be known.
    """
    with tempfile.TemporaryDirectory() as temporary:
        empty = os.path.realpath(temporary)
        source = Path(empty, "source.cpp")
        source.write_bytes(text)
        found = _native.run_compiler([*command, "-E", "-P", "-dD", "-w", str(source)], empty)
    if found is None:
        return None
    output, *lists = found
    names = ("depends_on", "depends_on_absence", "depends_on_status")
    conditions = {}
    for name, paths in zip(names, lists, strict=True):
        whole = (Path.cwd() / path for path in paths)
        conditions[name] = [str(path) for path in whole if not path.is_relative_to(empty)]
    return output.replace(os.fsencode(empty), b"."), conditions
