"""The guide to notebooks, on a real IPython kernel."""

import contextlib
import json
import os
import subprocess
import tempfile
from typing import NamedTuple

import pytest
from harness import PATIENCE, find_cli

pytestmark = pytest.mark.only_on("cpu")


class Cells(NamedTuple):
    setup: str
    definition: str
    call: str


# Each prints 3 * SCALE + 1.
NOTEBOOKS = {
    "numba": Cells(
        "import numba",
        "@numba.njit\ndef f(x):\n    return x * SCALE + 1",
        "print(f(3))",
    ),
    "jax": Cells(
        "import jax",
        "@jax.jit\ndef f(x):\n    return x * SCALE + 1",
        "print(int(f(3)))",
    ),
    "torch": Cells(
        "import torch",
        "@torch.compile\ndef f(x):\n    return x * SCALE + 1",
        "print(int(f(torch.tensor([3]))))",
    ),
    "jit_cache": Cells(
        "import logging, subprocess",
        # The kernel's own code runs for these two.
        "@hotstart.jit_cache(persist=True)\ndef f(x):\n    logging.warning('compiling')\n"
        "    subprocess.run(['/bin/true'], env={}, input=b'')\n    return b'%d' % (x * SCALE + 1)",
        "print(f(3).decode())",
    ),
}


@pytest.fixture
def environment(tmp_path):
    inherited = {name: value for name, value in os.environ.items() if "HOTSTART_" not in name}
    private = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(tmp_path))
    return inherited | private | {"HOTSTART_DIR": str(tmp_path / "store")}


@contextlib.contextmanager
def kernel(environment):
    """Gives a function that runs cells, and returns what they showed on one stream."""
    from jupyter_client import KernelManager  # Only this suite's own environment has it.

    def run(*cells, stream="stdout"):
        shown = []

        def show(message):
            if message["content"].get("name") == stream:
                shown.append(message["content"]["text"])

        for cell in cells:
            reply = client.execute_interactive(cell, output_hook=show, timeout=PATIENCE)["content"]
            assert reply["status"] == "ok", "\n".join(reply["traceback"])
        return "".join(shown)

    with tempfile.TemporaryDirectory() as sockets, contextlib.ExitStack() as stack:
        manager = KernelManager(transport="ipc", ip=f"{sockets}/kernel")
        manager.start_kernel(env=environment, cwd=environment["HOME"])
        stack.callback(manager.shutdown_kernel)
        client = manager.client()
        client.start_channels()
        stack.callback(client.stop_channels)
        client.wait_for_ready(timeout=PATIENCE)
        run("import hotstart\nhotstart.install()")
        yield run


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_restarted_kernel_compiles_only_what_was_edited(name, environment):
    setup, definition, call = NOTEBOOKS[name]
    with kernel(environment) as run:
        assert run(setup, "SCALE = 2", definition, call) == "7\n"

    def misses(command):
        answer = subprocess.check_output([find_cli(), command, "--json"], env=environment)
        return json.loads(answer)["misses"]

    cold = misses("stats")
    assert cold > 0
    assert [miss for miss in misses("why") if miss["differences"]] == []  # All is new.
    # People run cells in any order, and many times.
    with kernel(environment) as run:
        assert run("SCALE = 1", "1 + 1", setup, "SCALE = 2", definition, definition, call) == "7\n"
    assert misses("stats") == cold

    with kernel(environment) as run:
        assert run(setup, "SCALE = 5", definition, call) == "16\n"
        assert run(definition.replace("+ 1", "- 1"), call) == "14\n"


def test_a_long_compile_shows_in_its_cell(environment):
    # The compile lasts until the line has been written.
    cell = """
import sys, threading
written, write = threading.Event(), sys.stderr.write
sys.stderr.write = lambda text: (write(text), written.set())
key = hotstart.Key("kernel", function="softmax")
_ = hotstart.Cache().get_or_compile(key, lambda: written.wait(60) and {})
"""
    with kernel(environment) as run:
        assert run(cell, stream="stderr") == "hotstart: compiling kernel softmax\n"
