"""Runs a part in its three ways."""

import dataclasses
import hashlib
import importlib.metadata
import json
import shutil
import sys
from pathlib import Path

from harness import Machine, Outcome
from suites import PROGRAMS

RECORDS = Path(__file__).parents[2] / "build/transparency"
_PATIENCE = 4 * 3600


def machine_for(part, root):
    paths = tuple(map(str, (PROGRAMS / "witness.py", *PROGRAMS.glob("*_*.py"))))
    return Machine(dataclasses.replace(part.subject, files=paths), root, part.device)


def run(part, machine, source="", **options):
    """Runs it once. The options are those of `Machine.start`."""
    arguments = [part.program]
    if part.tests:
        root = source or Path(importlib.metadata.distribution(part.subject.name).locate_file(""))
        arguments = ["pytest", f"--rootdir={root}", *part.tests]
    variables = {"HF_HUB_OFFLINE": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **part.environment}
    variables["PROBE_ONE_IN"] = str(part.one_in)
    return machine.run(
        arguments=[part.spy, *(word.replace("{source}", source) for word in arguments)],
        patience=_PATIENCE,
        **{name: value.replace("{source}", source) for name, value in variables.items()} | options,
    )


def without_hotstart(part, root, source, *, reuse):
    """With `reuse`, the last such run stands for this one if nothing that it ran has changed."""
    packages = sorted((each.name, each.version) for each in importlib.metadata.distributions())
    program = (PROGRAMS / part.program).read_text() if part.program else ""
    inputs = (part.tests, part.environment, program, source, sys.version, packages)
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    record = RECORDS / f"{part.name}.uncached-{digest}.json"
    if reuse and record.exists():
        return Outcome(**json.loads(record.read_text()))
    machine = machine_for(part, root / "uncached")
    outcome = run(part, machine, source, hotstart=False, **part.subject.uncached_environment)
    shutil.rmtree(machine.root)
    return _keep(outcome, record)


def with_hotstart(part, root, source, way):
    """Runs it on a new host, which shares only a remote with the others below `root`."""
    (root / "remote").mkdir(exist_ok=True)
    machine = machine_for(part, root / way)
    remote = {"HOTSTART_REMOTE": (root / "remote").as_uri(), "HOTSTART_TIMEOUT": "60s"}
    outcome = run(part, machine, source, HOTSTART_AUDIT=str(int(way == "audit")), **remote)
    stats = machine.stats()
    outcome.events.append({"event": "stats", **{n: stats[n] for n in ("audits", "mismatches")}})
    return _keep(outcome, RECORDS / f"{part.name}.{way}.json")


def _keep(outcome, record):
    RECORDS.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps(dataclasses.asdict(outcome), indent=1))
    return outcome
