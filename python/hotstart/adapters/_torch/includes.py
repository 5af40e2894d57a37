"""The headers that a kernel includes: torch's, the system's and a toolkit's.

Kernels differ in their code, but nearly all have the same directives. So the preprocessor is asked
once for each set of those, and its answer is an entry that depends on the files that it named.
"""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import hotstart

_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(?!pragma\b)(?:.*\\\n)*.*", re.MULTILINE)
_SEARCHED = re.compile(r"search starts here:\n((?: .*\n)*)")
_WORD = re.compile(r"(?:\\.|\S)+")


def directives(source: bytes) -> bytes:
    return b"\n".join(line.strip() for line in _DIRECTIVE.findall(source)) + b"\n"


def digest_of_includes(
    cache: hotstart.Cache, key: hotstart.Key, command: list[str], text: bytes, roots: list[str]
) -> bytes:
    """A digest of the content of all that `text` includes. Raises CalledProcessError."""
    if (entry := cache.get(key, roots=roots)) is not None:
        return bytes(entry["digest"])
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as empty:  # Kernels are built in such a directory too.
        answer = subprocess.run(
            [*command, "-M", "-MT", "kernel", "-v", "-x", "c++", "-"],
            input=text,
            capture_output=True,
            check=True,
            cwd=empty,
            env={**os.environ, "LC_ALL": "C"},
        )
    _, *words = _WORD.findall(os.fsdecode(answer.stdout).replace("\\\n", " "))
    files = [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]
    folders = "".join(_SEARCHED.findall(os.fsdecode(answer.stderr))).splitlines()
    digest = hotstart.Key("torch.includes", files=[hotstart.File(file) for file in files]).digest
    stored = hotstart.Files(
        {"digest": digest},
        depends_on=files,
        depends_on_absence=sorted(set(_shadows(files, [f[1:] for f in folders if f[1] == "/"]))),
        compile_time=time.perf_counter() - started,
    )
    cache.put(key, stored, roots=roots)
    return digest


def _shadows(files: Iterable[str], folders: list[str]) -> Iterator[str]:
    """The places where a new file, or a folder above it, would be found before one of `files`."""
    for file in files:
        for place, folder in enumerate(folders):
            if not file.startswith(f"{folder}/"):
                continue
            for path in folders[:place]:
                for part in PurePath(file[len(folder) + 1 :]).parts:
                    if not os.path.lexists(path := f"{path}/{part}"):
                        yield path
                        break
