"""The headers that a kernel includes: torch's, the system's and a toolkit's.

Kernels differ in their code, but nearly all have the same directives. So the preprocessor runs once
for each set of those, and a digest of its output is an entry that depends on all that it used.
"""

import os
import re
import time

import hotstart
from hotstart.adapters.kit.compiler import preprocess

_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(?!pragma\b)(?:.*\\\n)*.*", re.MULTILINE)


def directives(source: bytes) -> bytes:
    return b"\n".join(line.strip() for line in _DIRECTIVE.findall(source)) + b"\n"


def digest_of_includes(
    cache: hotstart.Cache, key: hotstart.Key, command: list[str], text: bytes, roots: list[str]
) -> bytes | None:
    """A digest of all that `text` includes. None if that cannot be known."""
    if (entry := cache.get(key, roots=roots)) is not None:
        return bytes(entry["digest"])
    started = time.perf_counter()
    if (found := preprocess(command, text)) is None:
        return None
    output, conditions = found
    for number, root in enumerate(roots):  # `__FILE__` names them.
        output = output.replace(os.fsencode(root), b"<%d>" % number)
    # The contents cover the compiler's own libraries too.
    contents = (
        hotstart.Key("file", file=hotstart.File(p)).digest for p in conditions["depends_on"]
    )
    digest = hotstart.Key("torch.includes", output=output, files=sorted(contents)).digest
    # The way to a root is each host's own.
    looked_at = conditions.pop("depends_on_status")
    stored = hotstart.Files(
        {"digest": digest},
        depends_on=conditions["depends_on"],
        depends_on_absence=conditions["depends_on_absence"],
        depends_on_status=[
            p for p in looked_at if not any(f"{r}/".startswith(f"{p}/") for r in roots)
        ],
        compile_time=time.perf_counter() - started,
    )
    cache.put(key, stored, roots=roots)
    return digest
