import itertools
import shutil
import sys
from pathlib import Path

import pytest
from harness import Machine

sys.path.append(str(Path(__file__).parents[1] / "remote"))  # For `servers`.


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="where subjects run")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(device): left out with any other --device")
    config.addinivalue_line("markers", "in_slice: one of the few with torch.compile that CI runs")
    config.addinivalue_line("markers", "beyond_slice: any other of those")
    config.addinivalue_line("markers", "ecosystem: run by ./dev test ecosystem alone")


def is_for(device, item):
    return all(mark.args == (device,) for mark in item.iter_markers("only_on"))


def group_of(item):
    """Tests that share a cold run have one group, and so run in one worker."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "cold" in parameters:
        return f"contract_{parameters['cold'].name}"
    return item.path.stem


def compiles_with_torch(item):
    return item.path.stem in ("test_torch", "test_dynamo") or item.name.endswith("[torch]")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if is_for(config.option.device, item)]
    for item in filter(compiles_with_torch, items):
        if not item.get_closest_marker("in_slice"):
            item.add_marker("beyond_slice")
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            item.add_marker(pytest.mark.xdist_group(group_of(item)))
    yield
    # torch's two groups are the longest, so each worker begins with one.
    items.sort(key=lambda item: "torch" not in group_of(item))


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device")


@pytest.fixture
def new_machine(tmp_path, device):
    """Makes cold machines for a subject. They are removed afterwards, being large."""
    numbers = itertools.count()
    yield lambda subject: Machine(subject, tmp_path / f"machine-{next(numbers)}", device)
    shutil.rmtree(tmp_path, ignore_errors=True)
