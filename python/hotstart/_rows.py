"""How a module that the command line runs reports back, to src/insight/doctor/python_rows.cpp.

A null byte comes first, to set apart whatever else has been printed. Each row is then five fields
that end in a null byte: its kind and four cells, of which those that it lacks are empty.
"""

import os
import sys
from collections.abc import Iterable

Row = tuple[str, ...]
_FIELDS = 5


def write_rows(rows: Iterable[Row]) -> None:
    padded = (row + ("",) * (_FIELDS - len(row)) for row in rows)
    fields = (os.fsencode(field).replace(b"\0", b" ") for row in padded for field in row)
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\0" + b"".join(field + b"\0" for field in fields))
    sys.stdout.flush()
