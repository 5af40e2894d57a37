"""The RECORD files in which installers list the files of each distribution."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Recorded(NamedTuple):
    """One file, as its row spells it. An installer may leave the digest and the size empty."""

    path: bytes
    digest: bytes
    size: bytes
    record: os.stat_result


def distributions(site: str) -> list[str]:
    """The names of the directories in `site` that may hold a RECORD."""
    try:
        return sorted(name for name in os.listdir(site) if name.endswith(".dist-info"))
    except OSError:
        return []


def recorded(site: str, names: Iterable[str], *starts: str) -> Iterator[Recorded]:
    """The rows of these distributions that begin with one of `starts`."""
    wanted = tuple(map(os.fsencode, starts))
    for name in names:
        try:
            with open(f"{site}/{name}/RECORD", "rb") as file:
                record, rows = os.fstat(file.fileno()), file.read().splitlines()
        except OSError:
            continue
        for row in rows:
            if row.startswith(wanted):
                path, digest, size, *_ = *row.rsplit(b",", 2), b"", b""
                yield Recorded(path, digest, size, record)
