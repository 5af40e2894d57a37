"""What a type checker knows of a decorated function."""

import os
import subprocess
import sys
from pathlib import Path

# Under --strict, an `ignore` of an error that is not reported is itself an error.
PROGRAM = """
import pickle
from typing import assert_type

import hotstart

@hotstart.jit_cache
def bare(rows: int) -> bytes:
    return b""

@hotstart.jit_cache(persist=True, serializer=pickle)
def with_options(*, dtype: str) -> float:
    return 0

class Compiler:
    @hotstart.jit_cache
    def build(self, rows: int) -> str:
        return ""

assert_type(bare(1), bytes)
assert_type(with_options(dtype="f32"), float)
assert_type(Compiler().build(1), str)
assert_type(Compiler.build.cache_info().hits, int)
assert_type(hotstart.LRUCache(compile=bare).cache_compile(1), bytes)
bare("1")  # type: ignore[arg-type]
with_options(dtype=1)  # type: ignore[arg-type]
Compiler().build("1")  # type: ignore[arg-type]
"""


def test_the_signature_is_kept(tmp_path):
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "-c", PROGRAM],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(Path(__file__).parents[2] / "python")},
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
