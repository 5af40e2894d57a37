import os
import sys
from pathlib import Path

import pytest
from installing import BUILD, CHECKOUT, OFFLINE, PIP, build_environment, run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    if ready := os.environ.get("TEST_WHEEL"):
        return Path(ready)
    plain, repaired = tmp_path_factory.mktemp("plain"), tmp_path_factory.mktemp("repaired")
    environment = build_environment(CHECKOUT)
    run(*PIP, "wheel", *OFFLINE, *BUILD, "-w", plain, CHECKOUT, env=environment)
    run("auditwheel", "repair", "-w", repaired, *plain.iterdir(), env=environment)
    (wheel,) = repaired.iterdir()
    run(sys.executable, CHECKOUT / "scripts/wheel_notices.py", wheel)
    return wheel
