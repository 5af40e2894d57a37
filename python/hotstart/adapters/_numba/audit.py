"""What an audit compares of two compiles.

Their symbols have random numbers in them. Their variables, and the blocks that release those,
follow the order of Python's sets. Their texts and pickles hold symbols, files and lines.
"""

import pickletools
import re
import sys

from hotstart.adapters.kit.audits import by_form

_BITCODE = b"BC\xc0\xde"
_NAME_OR_TEXT = re.compile(
    r'[%!#$][-\w.$]+|[%$@c]"[^"]*"|\[\d+ x i8\]|@(?:\.|[\w.]*_ZN|cfunc\.|__)[^ (,)]*|;.*'
)
_INCIDENTAL = re.compile(r"\.const\.pickle|@(Py_(Inc|Dec)Ref|NRT_(inc|dec)ref)\(|^  br label")
# The places of a generator's variables in its state follow the order of a set too.
_ACCESS = re.compile(r"\b(getelementptr|load|store|(insert|extract)element|llvm\.mem(set|cpy))\b")


def _instructions(name: str, content: bytes) -> set[str]:
    """The distinct instructions and constants of a member's bitcode, if it has any."""
    # To unpickle it would register its environments.
    values = (value for _, value, _ in pickletools.genops(content)) if _BITCODE in content else ()
    bitcode = next((v for v in values if isinstance(v, bytes) and v.startswith(_BITCODE)), None)
    text = str(sys.modules["llvmlite.binding"].parse_bitcode(bitcode)) if bitcode else ""
    found: set[str] = set()
    is_generator = "@numba_make_generator" in text
    for line in text.splitlines():
        if is_generator and _ACCESS.search(line):
            continue
        if line.startswith("@.const.array"):
            found.add(line.partition(" = ")[2])
        elif line.startswith(("  ", "@")) and not _INCIDENTAL.search(line):
            bare = _NAME_OR_TEXT.sub("", line)
            found.update(re.findall(r"\[ (.+?),  \]", bare) if " = phi " in line else [bare])
    return found


same = by_form(_instructions)
