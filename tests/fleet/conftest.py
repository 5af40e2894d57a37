import os
import sys
from pathlib import Path

import pytest
from network import require_isolation

sys.path += [str(Path(__file__).parents[1] / name) for name in ["manual", "remote"]]


@pytest.fixture(autouse=True, scope="session")
def isolated() -> None:
    """None of the developer's settings applies, and nothing outside can be reached."""
    require_isolation()
    for name in list(os.environ):
        if name.startswith(("HOTSTART_", "SLURM_", "SBATCH_", "XDG_")):
            del os.environ[name]
    os.environ["HOTSTART_CONFIG"] = os.devnull
