import os
from pathlib import Path

import pytest
from installing import BUILD, CHECKOUT, OFFLINE, PIP, build_environment, run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    if ready := os.environ.get("TEST_WHEEL"):
        return Path(ready)
    plain = tmp_path_factory.mktemp("plain")
    run(*PIP, "wheel", *OFFLINE, *BUILD, "-w", plain, CHECKOUT, env=build_environment(CHECKOUT))
    (wheel,) = plain.iterdir()
    return wheel
