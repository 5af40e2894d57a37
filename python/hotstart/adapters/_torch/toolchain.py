"""Inductor's C++ compiler and its command lines, as key fields that hold no path."""

import os
import shlex
import shutil
import sys
import sysconfig
import threading
from typing import Any

import hotstart
from hotstart.adapters import Hooks
from hotstart.adapters._torch.includes import digest_of_includes, directives
from hotstart.adapters._torch.inductor import CODECACHE, CPP_BUILDER
from hotstart.adapters._torch.stopwatch import Stopwatch
from hotstart.adapters.kit.compiler import compiler_identity, compiler_variables, own_compilers

_MOVABLE = ("<torch>", "<cuda>", "<rocm>", "<python>/include")
_VERSION_FILES = ("version.json", "version.txt", ".info/version", "include/cuda.h")


class Toolchain:
    """What kernels, ISA probes and graphs share of the compiler."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._identities: dict[object, dict[str, Any]] = {}
        self._includes: dict[bytes, bytes | None] = {}
        self._one_at_a_time = threading.Lock()
        # Kernels and probes have entries of their own, so a graph's cost leaves their time out.
        self.stopwatch = Stopwatch()

    def identity(self, compiler: str) -> dict[str, Any]:
        """The key field for a compiler, which may follow a launcher and have flags of its own."""
        command, flags = _program_and_flags(shlex.split(compiler))
        place = (compiler, os.environ.get("PATH"), *compiler_variables(command).items())
        if place not in self._identities:
            identity = compiler_identity(self._hooks.cache, command, language="c++", flags=flags)
            self._identities[place] = {**identity, "flags": flags}
        return self._identities[place]

    def arguments(self, builder: Any) -> tuple[list[str], list[str]]:
        """Splits the command of a CppBuilder into the compiler's words and their arguments."""
        words = shlex.split(builder.get_command_line())
        count = len(shlex.split(builder._build_option.get_compiler()))
        return words[:count], words[count:]

    def key(self, name: str, compiler: list[str], flags: list[str], **fields: Any) -> hotstart.Key:
        """The key of a build on this machine."""
        torch = self._hooks.module("torch")
        roots = self._roots()
        flags = [_without_root(flag, roots) for flag in flags]
        return hotstart.Key(
            name,
            flags=flags,
            variables=compiler_variables(_program_and_flags(compiler)[0]),
            toolkits=_toolkit_versions(flags, roots),
            compiler=self.identity(shlex.join(compiler)),
            host=hotstart.host(),
            # These stand for the libraries below the roots.
            torch=f"{torch.__version__} {torch.version.git_version}",
            torch_source=self._hooks.module(CODECACHE).torch_key(),
            python=sysconfig.get_config_var("SOABI"),
            **fields,
        )

    def includes(self, compiler: list[str], flags: list[str], source: bytes) -> bytes | None:
        """A digest of the headers that `source` includes. None if they cannot be known."""
        text = directives(source)
        key = self.key("torch.includes", compiler, flags, function=text)
        # A root that this machine lacks must keep its place in the list.
        movable = dict.fromkeys(_MOVABLE, "/nonexistent")
        movable |= {name: root for name, root in self._roots() if name in movable}
        with self._one_at_a_time:
            if key.digest not in self._includes:
                self._includes[key.digest] = digest_of_includes(
                    self._hooks.cache, key, compiler + flags, text, list(movable.values())
                )
            return self._includes[key.digest]

    def run(self, command: list[str], directory: os.PathLike[str]) -> None:
        """Runs the compiler as Inductor would, with its timers and its errors."""
        run_compile_cmd = self._hooks.module(CPP_BUILDER).run_compile_cmd
        with own_compilers():
            run_compile_cmd(shlex.join(command), os.fspath(directory))

    def _roots(self) -> list[tuple[str, str]]:
        extension = sys.modules.get("torch.utils.cpp_extension")
        roots = [
            ("<torch>", os.path.dirname(self._hooks.module("torch").__file__)),
            ("<cuda>", getattr(extension, "CUDA_HOME", None)),
            ("<rocm>", getattr(extension, "ROCM_HOME", None)),
            ("<python>/include", sysconfig.get_path("include")),
            ("<python>/lib", sysconfig.get_config_var("LIBDIR")),
            ("<python>", sys.prefix),
            ("<python>", sys.base_prefix),
        ]
        return [(name, os.path.normpath(root)) for name, root in roots if root]


def _program_and_flags(words: list[str]) -> tuple[str, list[str]]:
    last = max((i for i, word in enumerate(words) if shutil.which(word)), default=0)
    return words[last], words[last + 1 :]


def _toolkit_versions(flags: list[str], roots: list[tuple[str, str]]) -> list[hotstart.File]:
    """The files that state the version of each GPU toolkit that the flags name."""
    used = [r for n, r in roots if n in ("<cuda>", "<rocm>") and any(n in flag for flag in flags)]
    files = (os.path.join(root, name) for root in used for name in _VERSION_FILES)
    return [hotstart.File(file) for file in files if os.path.isfile(file)]


def _without_root(flag: str, roots: list[tuple[str, str]]) -> str:
    if flag.startswith(("-I/", "-L/")):
        directory = os.path.normpath(flag[2:])
        for name, root in roots:
            if f"{directory}/".startswith(f"{root}/"):
                return flag[:2] + name + directory.removeprefix(root)
    return flag
