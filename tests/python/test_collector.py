"""The collector pauses while a framework is imported, and the program sees nothing else of it."""

import gc
import importlib
import os
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotstart import _imports

FRAMEWORK = """
import gc
def walks(): return [each["collections"] for each in gc.get_stats()]
before = walks()
tables = [[] for _ in range(100_000)]
was_walked = walks() != before
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports a module that an adapter waits for."""
    monkeypatch.syspath_prepend(tmp_path)
    thresholds = gc.get_threshold()

    def load(more=""):
        (tmp_path / "large.py").write_text(FRAMEWORK + more)
        importlib.invalidate_caches()
        _imports.watch("large", id)
        return importlib.import_module("large")

    yield load
    _imports.unwatch("large", id)
    sys.modules.pop("large", None)
    gc.set_threshold(*thresholds)
    gc.unfreeze()
    gc.enable()


class Cycle:
    def __init__(self):
        self.itself = self


def test_its_objects_become_old_without_a_walk(load):
    thresholds = gc.get_threshold()
    module = load()
    assert not module.was_walked
    assert any(each is module.tables[-1] for each in gc.get_objects(generation=2))
    assert gc.get_threshold() == thresholds


def test_the_programs_objects_are_still_finalized(load):
    gc.collect()
    garbage, kept = weakref.ref(Cycle()), Cycle()
    module = load("cycle = [tables]; cycle.append(cycle)")
    assert garbage() is None
    module.cycle.append(kept)
    kept = weakref.ref(kept)
    del module.cycle
    gc.collect()
    assert kept() is None


def test_many_small_imports_bring_on_no_full_collection(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    gc.collect()
    for name in (f"small{number}" for number in range(20)):
        (tmp_path / f"{name}.py").touch()
        importlib.invalidate_caches()
        _imports.watch(name, id)
        del sys.modules[importlib.import_module(name).__name__]
        _imports.unwatch(name, id)
    assert gc.get_count()[2] <= 1


def test_what_the_program_has_frozen_stays_so(load):
    gc.freeze()
    mine = sys.modules
    load()
    assert not any(each is mine for each in gc.get_objects())


def test_what_the_program_or_the_framework_sets_stays(load):
    assert load("gc.set_threshold(123); gc.disable()")
    assert (gc.get_threshold()[0], gc.isenabled()) == (123, False)


def test_it_does_not_pause_for_another_thread(load):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        assert load().was_walked


def test_it_resumes_after_a_failed_import_and_in_a_forked_child(load):
    threshold = gc.get_threshold()[0]
    fork = f"import os\nif not (child := os.fork()): os._exit(gc.get_threshold()[0] != {threshold})"
    with pytest.raises(LookupError) as error:
        load(f"{fork}\nraise LookupError(child)")
    assert os.waitpid(error.value.args[0], 0)[1] == 0
    assert gc.get_threshold()[0] == threshold
