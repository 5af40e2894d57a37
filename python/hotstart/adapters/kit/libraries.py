"""The digest of a large library, without reading it where its installer has done so."""

import base64
import hashlib
import os

import hotstart
from hotstart._records import distributions, recorded
from hotstart.adapters.kit.probes import remember

# How far below site-packages a wheel's library is looked for.
_DEPTH = 5


def library_digest(cache: hotstart.Cache, path: str) -> str:
    """The file's SHA-256, spelled as a wheel's RECORD spells it.

    Hashing hundreds of megabytes would double a small program's first run on each new machine, so
    the digest comes from RECORD if the file has not been touched since that was written.
    """

    def compute() -> bytes:
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        return base64.urlsafe_b64encode(digest).rstrip(b"=")

    return (_recorded(path) or remember(cache, "library.digest", [path], compute)).decode()


def _recorded(path: str) -> bytes | None:
    library = os.stat(path)
    package = os.path.dirname(path)
    for _level in range(_DEPTH):
        site, package_name = os.path.split(package)
        prefix = package_name.partition("_")[0]
        names = (name for name in distributions(site) if name.startswith(prefix))
        for file in recorded(site, names, f"{path[len(site) + 1 :]},sha256="):
            if (
                file.size == b"%d" % library.st_size
                and library.st_mtime_ns <= file.record.st_mtime_ns
                and library.st_ctime_ns <= file.record.st_ctime_ns
            ):
                return file.digest.removeprefix(b"sha256=")
        package = site
    return None
