import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("program.py")
SUMMARY = re.compile(r"hotstart: (\d+) hits?, (\d+) compiles?, .* saved")


def pytest_addoption(parser):
    parser.addoption("--python", action="append", default=[], metavar="RELEASE=PATH")


@dataclass
class Outcome:
    processes: list[dict]
    warnings: list[str]
    summary: tuple[int, int] | None

    def total(self, counter):
        return sum(process["counters"].get(counter, 0) for process in self.processes)

    @property
    def counts(self):
        """The graphs that were loaded and that were compiled, by PyTorch/XLA's own counters."""
        return self.total("PersistentCacheHit"), self.total("UncachedCompile")


@pytest.fixture
def run(request, tmp_path):
    """Runs program.py under `hotstart run`, and checks that its results are right."""
    pythons = dict(option.split("=", 1) for option in request.config.getoption("--python"))
    (tmp_path / "tmp").mkdir()

    def run(*steps, release="2.7.0", host="first", options=(), **variables):
        inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH")}
        own = {
            "HOME": str(tmp_path),
            "TMPDIR": str(tmp_path / "tmp"),
            "HOTSTART_DIR": str(tmp_path / host),
            "PJRT_DEVICE": "CPU",
            "TPU_SKIP_MDS_QUERY": "1",  # Else it may ask a cloud's metadata server for a TPU.
        }
        done = subprocess.run(
            [shutil.which("hotstart"), "run", *options, "--", pythons[release], PROGRAM, *steps],
            env=inherited | own | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        processes = [json.loads(line) for line in done.stdout.splitlines()]
        assert processes
        warnings = re.findall(r"hotstart: .*", done.stderr)
        summary = tuple(map(int, SUMMARY.fullmatch(warnings.pop()).groups())) if warnings else None
        # Importing torch_xla imports Inductor, whose adapter needs a later torch.
        warnings = [text for text in warnings if "the adapter does not fit torch 2." not in text]
        return Outcome(processes, warnings, summary)

    return run
