"""A verified disk hit from Python, and what a first hit and `hotstart enable` add to a start."""

import compileall
import os
import random
import shutil
import subprocess
import tempfile
import venv
from functools import partial
from pathlib import Path

import diskcache
from report import best_of, best_times, report, time_calls

import hotstart

SIZE = 64 * 1024

FIRST_HIT = """
import hotstart
hotstart.Cache().get(hotstart.Key("kernel", size=1))["kernel"]
"""


def disk_hit(root: Path) -> None:
    content = random.Random(0).randbytes(SIZE)
    plain = root / "plain"
    plain.write_bytes(content)
    # Without a memory tier, each lookup opens, reads and verifies the file.
    cache = hotstart.Cache(dir=root / "hotstart", memory_size=0)
    key = hotstart.Key("kernel", size=SIZE)
    cache.put(key, {"kernel": content})
    with diskcache.Cache(root / "diskcache") as peer:
        peer[key.hex()] = content
        if not cache.get(key)["kernel"] == peer[key.hex()] == content:
            raise SystemExit("a cache returned the wrong content")
        ours, read, theirs = best_times(
            40,
            500,
            "cache.get(key)['kernel']",
            "with open(plain, 'rb') as file: file.read()",
            "peer.get(name)",
            names={
                "cache": cache,
                "key": key,
                "plain": str(plain),
                "peer": peer,
                "name": key.hex(),
            },
        )
    name = "Python: verified 64 KiB disk hit"
    report(name, "ns", ours=ours, peer="open().read()", theirs=read, target=1.5)
    report(name, "ns", ours=ours, peer="diskcache, unverified", theirs=theirs, target=1.0)


def start(python: Path, code: str, environment: dict[str, str]) -> float:
    """The milliseconds of a whole process."""
    command = [python, "-c", code]
    return time_calls(1, partial(subprocess.run, command, env=environment, check=True)) / 1e6


def first_hit(root: Path) -> None:
    hotstart.Cache(dir=root / "first").put(hotstart.Key("kernel", size=1), {"kernel": bytes(SIZE)})
    # An empty environment of its own, so that no .pth file of another package slows the bare start.
    venv.create(root / "venv", symlinks=True)
    environment = {
        "HOME": str(root),
        "HOTSTART_DIR": str(root / "first"),
        "PYTHONPATH": os.path.dirname(hotstart.__path__[0]),
    }
    python = root / "venv/bin/python"
    with_hit, bare = best_of(
        40, *(partial(start, python, code, environment) for code in (FIRST_HIT, "pass"))
    )
    report(
        "Importing, and a first hit on disk",
        "ms",
        ours=with_hit - bare,
        peer="a bare interpreter start",
        theirs=bare,
        target=1.0,
    )


def enabled_start(root: Path) -> None:
    """Two environments that have the package, in the way that pip installs it."""
    pythons = []
    for name in ("enabled", "disabled"):
        venv.create(root / name, symlinks=True)
        (site,) = (root / name).glob("lib/python*/site-packages")
        shutil.copytree(hotstart.__path__[0], site / "hotstart")
        shutil.copy(Path(__file__).parents[1] / "python/hotstart.pth", site)
        compileall.compile_dir(site, quiet=1)
        pythons.append(root / name / "bin/python")
    environment = {"HOME": str(root)}
    enable = [pythons[0], "-m", "hotstart", "enable"]
    subprocess.run(enable, env=environment, check=True, stdout=subprocess.DEVNULL)

    enabled, plain = best_of(100, *(partial(start, each, "pass", environment) for each in pythons))
    name = "What `hotstart enable` adds to a start"
    report(name, "ms", ours=enabled - plain, peer="the limit", theirs=2.0, target=1.0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        disk_hit(Path(directory))
        first_hit(Path(directory))
        enabled_start(Path(directory))
