"""The compilers that a job starts: whole jobs under `hotstart run`, beside the same without it."""

import itertools
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from exec_bench import SETTLE_TIME, SOURCES
from report import best_of, report

RUN = ["hotstart", "run", "--quiet", "--"]
BUILDS = {
    "g++ and its link": "g++ -O2 -fPIC -DN=1 -c second.cpp -o k.o && g++ -shared k.o -o k.so",
    "nvcc": "nvcc -O2 -DN=1 -arch=sm_90 -c second.cu -o k.o",
}
OTHERS = "for i in $(seq 1000); do cat second.cpp; done"


def seconds(prefix: list[str], script: str, **variables: str) -> float:
    started = time.perf_counter()
    subprocess.run(
        [*prefix, "sh", "-c", script],
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - started


def measure(root: Path) -> None:
    directories = (str(root / f"host-{number}") for number in itertools.count())

    def on_a_new_host(script: str, remote: str = "") -> float:
        return seconds(RUN, script, HOTSTART_DIR=next(directories), HOTSTART_REMOTE=remote)

    for name, script in BUILDS.items():
        shared = partial(on_a_new_host, script, (root / "remote").as_uri())
        shared()
        plain, cold, warm = best_of(
            3, partial(seconds, [], script), partial(on_a_new_host, script), shared
        )
        row = partial(report, unit="s", peer="no cache", theirs=plain)
        row(f"A job's {name}, cold", ours=cold, target=1.10)
        row(f"A job's {name}, on a new host", ours=warm, target=0.05)

    plain, ours = best_of(9, partial(seconds, [], OTHERS), partial(on_a_new_host, OTHERS))
    report("1,000 other commands", "s", ours=ours, peer="no cache", theirs=plain, target=1.02)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        for name in ("job", "remote"):
            (root / name).mkdir()
        os.chdir(root / "job")
        os.environ["HOTSTART_CONFIG"] = os.devnull
        for name, text in SOURCES.items():
            Path(name).write_text(text)
        time.sleep(SETTLE_TIME)
        measure(root)


if __name__ == "__main__":
    main()
