"""A clean build of the CMake project in $CMAKE_PROJECT, from a second checkout."""

import filecmp
import os
import shlex
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from exec_bench import OURS, PEERS, SETTLE_TIME, empty_caches
from report import best_of, report


def build(checkout: str, launcher: list[str]) -> float:
    """Return the seconds that ninja takes. Every launcher builds in the same folder."""
    folder = Path(checkout, "build")
    shutil.rmtree(folder, ignore_errors=True)
    options = [f"-DCMAKE_{name}_COMPILER_LAUNCHER={';'.join(launcher)}" for name in ("C", "CXX")]
    options += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    # The first keeps `__FILE__` from naming the checkout. ccache shares nothing without the second.
    top = Path(checkout).resolve()
    flags = dict.fromkeys(("CFLAGS", "CXXFLAGS"), f"-ffile-prefix-map={top}=.")
    run = partial(
        subprocess.run,
        env=os.environ | flags | {"CCACHE_BASEDIR": str(top)},
        check=True,
        stdout=subprocess.DEVNULL,
    )
    run(["cmake", "-S", checkout, "-B", folder, "-GNinja", "-DCMAKE_BUILD_TYPE=Release", *options])
    time.sleep(SETTLE_TIME)
    start = time.perf_counter()
    run(["ninja", "-C", folder])
    return time.perf_counter() - start


def main() -> None:
    project = Path(os.environ["CMAKE_PROJECT"]).resolve()
    launchers = [OURS, *([peer] for peer in PEERS)]
    with empty_caches():
        shutil.copytree(project, "first", symlinks=True)
        for launcher in launchers:
            build("first", launcher)

        checkouts = (f"checkout-{number}" for number in range(100))

        def rebuild(launcher: list[str]) -> float:
            return build(shutil.copytree(project, next(checkouts), symlinks=True), launcher)

        ours, ccache = best_of(3, *(partial(rebuild, launcher) for launcher in launchers[:2]))
        sccache = rebuild(launchers[2])

        shutil.copytree(project, "last", symlinks=True)
        build("last", OURS)
        cached = Path("last/build").rename("cached")
        bare = build("last", [])
        objects = [path.relative_to(cached) for path in cached.rglob("*.o")]
        if (
            not objects
            or filecmp.cmpfiles(cached, "last/build", objects, shallow=False)[0] != objects
        ):
            raise RuntimeError("the objects differ from those of a build without a cache")

    name = f"CMake: {project.name}, {len(objects)} objects, from another checkout"
    report(name, "s", ours=ours, peer="ccache", theirs=ccache, target=1)
    report(name, "s", ours=ours, peer="sccache", theirs=sccache)
    report(name, "s", ours=ours, peer="no cache", theirs=bare)


if __name__ == "__main__":
    main()
