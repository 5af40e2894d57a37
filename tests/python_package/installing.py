"""Builds and installs the package, with no download."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-index", "--no-deps", "--no-cache-dir"]
BUILD = ["--no-build-isolation", "--check-build-dependencies", "-Cbuild-dir=build/skbuild"]

USE_THE_CACHE = """
import hotstart
key = hotstart.Key("installed", host=hotstart.host())
cache = hotstart.Cache()
print(cache.get_or_compile(key, lambda: {"a": b"made"}).text("a"), cache.stats().compiles)
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def build_environment(source_parent):
    """With paths relative to the sources, ccache compiles a file once for all copies of them."""
    environment = {**os.environ, "CCACHE_BASEDIR": str(source_parent)}
    environment["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    if shutil.which("ccache"):
        environment.setdefault("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    return environment


def install(prefix, *arguments, **options):
    run(*PIP, "install", *OFFLINE, "--ignore-installed", "--prefix", prefix, *arguments, **options)
