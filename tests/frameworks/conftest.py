import itertools
import shutil
import sys
from pathlib import Path

import pytest
from harness import Machine

sys.path.append(str(Path(__file__).parents[1] / "remote"))  # For `servers`.


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="where subjects run")


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device")


@pytest.fixture
def new_machine(tmp_path, device):
    """Makes cold machines for a subject. They are removed afterwards, being large."""
    numbers = itertools.count()
    yield lambda subject: Machine(subject, tmp_path / f"machine-{next(numbers)}", device)
    shutil.rmtree(tmp_path, ignore_errors=True)
