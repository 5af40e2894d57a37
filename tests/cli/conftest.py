"""The command line as a person meets it: in a terminal, in a shell and in a browser."""

import os
import subprocess
from pathlib import Path

import pytest

import hotstart


@pytest.fixture(scope="session")
def base_environment(tmp_path_factory):
    """With the program of the build tree first on PATH, and none of the caller's settings."""
    package = Path(hotstart.__file__).parent
    return {
        "PATH": f"{package.parents[1] / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(package.parent),
        "HOME": str(tmp_path_factory.mktemp("home")),
        "HOTSTART_CONFIG": os.devnull,
        "HOTSTART_MAX_SIZE": "100MB",  # Budgets that any disk has room for.
        "HOTSTART_MAX_ENTRIES": "100",
        "LANG": "C.UTF-8",
        "TERM": "xterm",
    }


@pytest.fixture
def environment(base_environment, tmp_path):
    return {**base_environment, "HOTSTART_DIR": str(tmp_path / "cache")}


@pytest.fixture
def cli(environment, tmp_path):
    def run(*words, status=0):
        done = subprocess.run(
            ["hotstart", *map(str, words)],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
