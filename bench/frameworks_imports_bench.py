"""Imports without .pyc files on a new host over Redis, beside stock with and without them."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/remote"))

import servers
from report import best_of, report

IMPORTS = {
    "torch": "import torch, torch._dynamo, torch._inductor.compile_fx",
    "jax": "import jax, jax.numpy",
    "numba": "import numba",
}


def seconds(program, *, pyc, remote=None):
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-B", "-c", program]
        environment = os.environ | {"HOTSTART_DIR": f"{empty}/cache"}
        if not pyc:
            environment["PYTHONPYCACHEPREFIX"] = empty
        if remote:
            environment["HOTSTART_REMOTE"] = remote
            command[:0] = ["hotstart", "run", "--quiet", "--"]
        start = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def main():
    for name, program in IMPORTS.items():
        with servers.start("redis") as server:
            on_a_new_host = partial(seconds, program, pyc=False, remote=server.url)
            on_a_new_host()
            stock = (partial(seconds, program, pyc=pyc) for pyc in (True, False))
            ours, with_pyc, without = best_of(5, on_a_new_host, *stock)
        row = partial(report, f"{name}: imports without .pyc files", "s", ours=ours)
        row(peer="stock, with them", theirs=with_pyc, target=1.2)
        row(peer="stock", theirs=without)


if __name__ == "__main__":
    main()
