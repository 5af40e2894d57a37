"""The compile step of each tool that starts a compiler, cold and on a new host, beside stock's."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/frameworks"))

from report import best_of, report
from tool_builds import SERVING_TOOLS, TOOLS, build

ROUNDS = 2


def measure(tool, root):
    build(tool, 41, root, root / "warm")

    def step(cache, *, has_cache=False):
        shutil.rmtree(root / "new", ignore_errors=True)
        if has_cache:
            # A new host has yet to read its compilers and headers.
            ignore = shutil.ignore_patterns("digests")
            shutil.copytree(root / "warm", cache, ignore=ignore, copy_function=shutil.copy)
        compiles, seconds = build(tool, 41, root, cache)
        assert (compiles == 0) == has_cache
        return seconds * 1e3

    ours = partial(step, root / "new")
    cold, new_host, stock = best_of(
        ROUNDS, ours, partial(ours, has_cache=True), partial(step, None)
    )
    for what, ours, target in (("cold", cold, 1.1), ("on a new host", new_host, 0.05)):
        name = f"{tool}: compile step, {what}"
        report(name, "ms", ours=ours, peer="stock, cold", theirs=stock, target=target)


if __name__ == "__main__":
    for each in sys.argv[1:] or TOOLS | SERVING_TOOLS:
        with tempfile.TemporaryDirectory() as top:
            measure(each, Path(top))
