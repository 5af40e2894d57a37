"""`hotstart doctor` on the real frameworks."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

from harness import PATIENCE, find_cli


def test_every_hook_fits_and_nothing_is_left_behind(tmp_path):
    environment = {name: os.environ[name] for name in ["PATH", "PYTHONPATH"] if name in os.environ}
    environment |= {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "HOTSTART_CONFIG": os.devnull}
    command = [find_cli(), "doctor", "--json", "--python", sys.executable]

    done = subprocess.run(command, env=environment, capture_output=True, timeout=PATIENCE)

    found = [f for f in json.loads(done.stdout)["findings"] if f["topic"] == "frameworks"]
    # The sets of older releases have no Numba.
    names = ["jax", "torch", "triton", *(["llvmlite", "numba"] if find_spec("numba") else [])]
    assert {(f["text"].split()[0], f["level"]) for f in found} == {(n, "ok") for n in names}, found
    for finding in found:
        name, version, *_ = finding["text"].split()
        tested = finding["text"].partition("Tested on ")[2].split(", ")
        assert name == "llvmlite" or version.partition("+")[0] in tested
    assert any("(graphs): every hook fits" in f["text"] for f in found)
    assert done.returncode == 0
    assert list(tmp_path.iterdir()) == []
