"""The first call in CuPy, CuTe DSL, FlyDSL, Helion and Warp, cold and on a new host."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/frameworks"))

from harness import Machine
from report import best_of, report
from subjects import all_subjects

ROUNDS = 8


def measure(subject, root):
    warm = Machine(subject, root / "warm")
    warm.run().check()

    def first_call(*, hotstart, has_cache=False):
        shutil.rmtree(root / "new", ignore_errors=True)
        machine = Machine(subject, root / "new")
        if has_cache:
            machine.copy_store_from(warm)
        outcome = machine.run(hotstart=hotstart).check()
        assert bool(outcome.compiles) != has_cache, outcome.compiles
        return outcome.results[0]["first_call"] * 1e3

    cold, new_host, stock = best_of(
        ROUNDS,
        partial(first_call, hotstart=True),
        partial(first_call, hotstart=True, has_cache=True),
        partial(first_call, hotstart=False),
    )
    for what, ours, target in (("cold", cold, 1.1), ("on a new host", new_host, 0.25)):
        name = f"{subject.name}: first call, {what}"
        report(name, "ms", ours=ours, peer="stock, cold", theirs=stock, target=target)


if __name__ == "__main__":
    for each in all_subjects(ecosystem=True):
        with tempfile.TemporaryDirectory() as top:
            measure(each, Path(top))
