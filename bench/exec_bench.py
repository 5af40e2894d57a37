"""`hotstart exec` beside ccache and sccache: whole processes, on the same commands."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path

from report import best_of, report

OURS = ["hotstart", "exec", "--"]
PEERS = ("ccache", "sccache")
SETTLE_TIME = 2.1  # No cache trusts the times of a file that is younger than this.

SOURCES = {
    "small.cpp": """
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>
float norm(std::vector<float> values, const std::string& scale) {
  std::sort(values.begin(), values.end());
  return std::sqrt(values.back()) * std::stof(scale);
}""",
    "small.c": """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
void show(const char* text) { printf("%f\\n", sqrt(atof(text))); }""",
    "second.cpp": """
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <random>
#include <unordered_map>
long number = N;
void tally(std::vector<std::filesystem::path> paths) {
  std::shuffle(paths.begin(), paths.end(), std::mt19937());
  std::stable_sort(paths.begin(), paths.end());
  std::unordered_map<std::string, std::map<std::string, int>> counts;
  for (auto& path : paths) std::cout << ++counts[path.extension()][path.stem()];
}""",
    "second.cu": """
#include <cuda_fp16.h>
long number = N;
__global__ void scale(__half* values, float factor) {
  values[threadIdx.x] = __float2half(sinf(__half2float(values[threadIdx.x])) * factor);
}""",
}


def seconds(*command: str, **variables: str) -> float:
    Path("out.o").unlink(missing_ok=True)
    environment = os.environ | variables
    start = time.perf_counter()
    subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=True)
    spent = time.perf_counter() - start
    if not Path("out.o").exists():
        raise RuntimeError(f"{command[0]} wrote nothing")
    return spent


def compile_command(compiler: str, source: str) -> list[str]:
    return [compiler, "-O2", "-MD", "-MF", "out.d", "-c", source, "-o", "out.o"]


def fill(command: list[str]) -> None:
    time.sleep(SETTLE_TIME)
    for launcher in (OURS, *([peer] for peer in PEERS)):
        seconds(*launcher, *command)


def compare_hits(name: str, command: list[str], target: float) -> None:
    rounds = 100
    subprocess.run(["ccache", "--zero-stats"], check=True, capture_output=True)
    ours, ccache, sccache = best_of(
        rounds,
        partial(seconds, *OURS, *command, HOTSTART_REQUIRE_HIT="1"),
        *(partial(seconds, peer, *command) for peer in PEERS),
    )
    counts = subprocess.check_output(["ccache", "--print-stats"], text=True)
    if f"direct_cache_hit\t{rounds}\n" not in counts:
        raise RuntimeError("not all of ccache's runs were direct hits")
    report(name, "ms", ours=ours * 1e3, peer="ccache", theirs=ccache * 1e3, target=target)
    report(name, "ms", ours=ours * 1e3, peer="sccache", theirs=sccache * 1e3)


def compare_variants() -> None:
    """The versions differ in the header that is checked last, and the hit is on the oldest."""
    numbers = range(1000, 2000)
    for number in numbers:
        Path(f"h{number}.h").write_text(f"int f{number}(void);\n")
    Path("variants.c").write_text("".join(f'#include "h{number}.h"\n' for number in numbers))
    command = compile_command("gcc", "variants.c")
    for version in (*range(8), 0):
        Path("h1999.h").write_text(f"int tile = {version};\n")
        fill(command)
    compare_hits("exec hit, 8 variants of 1,000 headers", command, target=1)


def compare_misses(compiler: str, source: str) -> None:
    """Each compile has a key of its own. The toolchain's digests are known, as in a build."""

    def miss(*launcher: str) -> float:
        return seconds(*launcher, *compile_command(compiler, source), f"-DN={time.time_ns()}")

    ours, bare, *peers = best_of(8, partial(miss, *OURS), miss, *(partial(miss, p) for p in PEERS))
    name = f"exec miss, {compiler}"
    report(name, "s", ours=ours, peer="the bare command", theirs=bare, target=1.1)
    for peer, theirs in zip(PEERS, peers, strict=True):
        report(name, "s", ours=ours, peer=peer, theirs=theirs)


@contextmanager
def empty_caches() -> Iterator[None]:
    """Work in a new directory, which has the caches, with an sccache server of our own."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        os.environ["SCCACHE_SERVER_PORT"] = str(probe.getsockname()[1])
        probe.close()
        for name in ("hotstart", *PEERS):
            os.environ[f"{name.upper()}_DIR"] = f"{scratch}/{name}"
        subprocess.run(["sccache", "--start-server"], check=True, capture_output=True)
        try:
            yield
        finally:
            subprocess.run(["sccache", "--stop-server"], check=True, capture_output=True)


def main() -> None:
    if not shutil.which("nvcc"):
        raise SystemExit("this benchmark needs nvcc on PATH")
    with empty_caches():
        for name, text in SOURCES.items():
            Path(name).write_text(text)
        for language, compiler, source in (("C++", "g++", "small.cpp"), ("C", "gcc", "small.c")):
            command = compile_command(compiler, source)
            fill(command)
            compare_hits(f"exec hit, {language} with standard headers", command, target=0.7)
        compare_variants()
        compare_misses("g++", "second.cpp")
        compare_misses("nvcc", "second.cu")


if __name__ == "__main__":
    main()
