"""What job.py prints."""

import json
from pathlib import Path
from typing import Any

JOB = Path(__file__).with_name("job.py")

Report = dict[str, Any]


def reports_in(output: str) -> list[Report]:
    """One for each job that has ended."""
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def compiled_by(reports: list[Report]) -> list[int]:
    """Each kernel as often as it was compiled, in order."""
    return sorted(number for report in reports for number in report["compiled"])
