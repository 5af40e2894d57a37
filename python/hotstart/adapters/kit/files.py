"""Files that a framework wants at a path of its own."""

import contextlib
import os
import stat
from pathlib import Path

_CHUNK = 1 << 20


def ensure_file(path: str | os.PathLike[str], content: bytes | memoryview) -> bool:
    """Makes `path` hold exactly `content`, and returns whether it had to be written.

    A reader sees the old file or the new one, never a part, and a process that has the old one
    mapped is not disturbed. Raises OSError if the place cannot be written.
    """
    path = Path(path)
    if _holds(path, memoryview(content)):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".hotstart-{os.urandom(8).hex()}")
    try:
        with temporary.open("xb") as file:
            file.write(content)
        temporary.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise
    return True


def _holds(path: Path, content: memoryview) -> bool:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size != content.nbytes:
            return False
        # Bytes compare by memcmp, while memoryviews compare item by item.
        with path.open("rb") as file:
            return all(
                file.read(_CHUNK) == bytes(content[start : start + _CHUNK])
                for start in range(0, content.nbytes, _CHUNK)
            )
    except OSError:
        return False
