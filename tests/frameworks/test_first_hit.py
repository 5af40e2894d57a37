"""The manual's first page, on the real Numba. tests/manual runs its other examples."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "manual"))
from pages import blocks
from runners import expect_lines

pytestmark = pytest.mark.only_on("cpu")


def without_time_saved(text):
    return re.sub(r"(?!0 s)\b(?<!\.)[\d.]+ \w+ saved", "some time saved", text)


def test_the_first_page_prints_what_it_shows_with_numba(tmp_path):
    (program,) = blocks("first-hit.md")["python"]
    (tmp_path / "total.py").write_text(program)
    inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    variables = inherited | {"HOME": str(tmp_path), "HOTSTART_CONFIG": os.devnull}
    transcript = "".join(blocks("first-hit.md")["console"]).replace("/home/you", str(tmp_path))
    for step in re.split(r"(?m)^\$ ", without_time_saved(transcript))[1:]:
        command, *shown = step.splitlines()
        output = subprocess.check_output(
            command, shell=True, cwd=tmp_path, env=variables, stderr=subprocess.STDOUT, text=True
        )
        expect_lines(shown, without_time_saved(output))
