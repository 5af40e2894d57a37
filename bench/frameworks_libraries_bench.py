"""The transparency suite's programs, from the process's start to its end, once they are warm.

Usage: frameworks_libraries_bench.py [WORD...], for the programs with such a word in their names.
"""

import dataclasses
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path[:0] = [str(TESTS / "frameworks"), str(TESTS / "transparency")]

import runs  # noqa: E402
from report import best_of, report  # noqa: E402
from subjects import all_subjects  # noqa: E402
from suites import all_parts  # noqa: E402

ROUNDS = 5


def seconds(part, machine, hotstart):
    started = time.perf_counter()
    outcome = runs.run(part, machine, hotstart=hotstart)
    assert outcome.status == 0, outcome.output
    return time.perf_counter() - started


def warm_up(part, root):
    """Runs it once with Hotstart and once without, and returns a function to time each again."""
    # The suite gives JAX no directory, and so no cache of its own.
    (subject,) = (each for each in all_subjects() if each.name == part.subject.name)
    part = dataclasses.replace(part, subject=subject)
    sides = [
        partial(seconds, part, runs.machine_for(part, root / str(hotstart)), hotstart)
        for hotstart in (True, False)
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda side: side(), sides))
    return sides


def measure(part, sides):
    ours, theirs = best_of(ROUNDS, *sides)
    name, peer = part.name.replace("-", ": "), f"{part.subject.name}'s own cache"
    report(f"{name}, second run", "s", ours=ours, peer=peer, theirs=theirs, target=1.1)


def main():
    for part in all_parts():
        is_named = any(word in part.name for word in sys.argv[1:] or [""])
        if is_named and part.program and part.device == "cpu":
            with tempfile.TemporaryDirectory() as root:
                measure(part, warm_up(part, Path(root)))


if __name__ == "__main__":
    main()
