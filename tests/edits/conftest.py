import collections
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "frameworks"))  # For `harness` and `subjects`.


def pytest_addoption(parser):
    parser.addoption("--seed", default="1", help="chooses the values, and which comes first")
    parser.addoption("--slice", action="store_true", help="only a few of each kind for torch")
    parser.addoption("--suite", default="edits", help="chooses the adapters, by their environment")


def pytest_configure(config):
    config.addinivalue_line("markers", "xdist_group: known even where xdist is not installed")


def slice_of(items):
    """Nearly all the time goes on torch's, so of those only the first three of each kind."""
    seen = collections.Counter()
    for item in items:
        adapter, edit = item.callspec.params["adapter"], item.callspec.params["edit"]
        seen[adapter.name, edit.kind] += 1
        if adapter.subject.name != "torch" or seen[adapter.name, edit.kind] <= 3:
            yield item


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def is_chosen(item):
        is_edit = item.path.parent == Path(__file__).parent
        return not is_edit or item.callspec.params["adapter"].suite == config.option.suite

    items[:] = filter(is_chosen, items)
    if config.option.slice:
        items[:] = slice_of(items)
    for item in items if config.option.suite == "ecosystem" else ():
        if item.path.parent == Path(__file__).parent:
            item.add_marker("ecosystem")
