"""Runs a subject's program as a user would, on machines that are private directories."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import hotstart

PROGRAMS = Path(__file__).parent / "programs"
PATIENCE = 900  # Seconds. Only a deadlock takes this long.

_SUMMARY = re.compile(r"^hotstart: (\d+) hits?, (\d+) compiles?, .* saved\b.*", re.MULTILINE)


def find_cli():
    """The `hotstart` command of the package under test: in its build tree, or inside its wheel."""
    package = Path(hotstart.__file__).parent
    places = [package.parents[1] / "bin", package / "_bin"]
    found = shutil.which("hotstart", path=os.pathsep.join(map(str, places)))
    assert found, f"there is no hotstart command in {places}"
    return found


@dataclass
class Outcome:
    """What a job did, in all of its processes."""

    status: int | None
    output: str
    events: list[dict]

    @property
    def compiles(self):
        """The labels of the real compiles, sorted."""
        return sorted(event["label"] for event in self.events if event["event"] == "compile")

    @property
    def results(self):
        return [event for event in self.events if event["event"] == "result"]

    @property
    def summary(self):
        """The hits and compiles in the last line of `hotstart run`."""
        ((hits, compiles),) = _SUMMARY.findall(self.output)
        return int(hits), int(compiles)

    @property
    def warnings(self):
        """All else that Hotstart said."""
        lines = self.output.splitlines()
        return [
            line for line in lines if line.startswith("hotstart: ") and not _SUMMARY.match(line)
        ]

    def check(self, *, quiet=True, allow=None):
        """Asserts that the job succeeded with the uncompiled function's result, and returns it.

        Unless `quiet` is false, Hotstart may have given only warnings that contain `allow`.
        """
        assert self.status == 0, self.output
        assert self.results, self.output
        for result in self.results:
            assert is_close(result["actual"], result["expected"]), result
        if quiet:
            assert all(allow is not None and allow in line for line in self.warnings), self.output
        return self


def is_close(actual, expected):
    """Equality of nested lists, but for the rounding that compilers may change."""
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(is_close, actual, expected))
    if isinstance(actual, float) and isinstance(expected, float):
        return abs(actual - expected) <= 1e-4 * max(1.0, abs(expected))
    return actual == expected


class Job:
    """A running command and its descendants. As a context manager it leaves none behind."""

    def __init__(self, command, environment, directory):
        self._log = directory / "events"
        self._output = directory / "output"
        self._log.touch()
        with self._output.open("w") as output:
            self._process = subprocess.Popen(
                command,
                env={**environment, "PROBE_LOG": str(self._log)},
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def wait_for(self, event):
        """Returns the first event of that name, once the program has recorded it."""
        deadline = time.monotonic() + PATIENCE
        while True:
            has_ended = self._process.poll() is not None
            for found in self._events():
                if found["event"] == event:
                    return found
            assert not has_ended, self._output.read_text()
            assert time.monotonic() < deadline, f"no {event} event: {self._output.read_text()}"
            time.sleep(0.02)

    def finish(self, patience=PATIENCE):
        self._process.wait(patience)
        return self.outcome()

    def outcome(self):
        """What has happened so far. The status is None while the job runs."""
        output = self._output.read_text(errors="replace")
        return Outcome(self._process.poll(), output, self._events())

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _events(self):
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]


class Machine:
    """A host with its own copy of the program, store, home and framework directories."""

    def __init__(self, subject, root, device="cpu"):
        self.subject = subject
        self.root = root
        self.device = device
        self.store = root / "store"
        self.program = root / "program"
        # All that the framework writes is below this, its home and temporary directories included.
        self.framework_directory = root / "framework"
        self.program.mkdir(parents=True)
        for name in (*subject.files, "probe.py"):
            shutil.copy(PROGRAMS / name, self.program)

    def start(self, *, hotstart=True, run_options=(), launcher=(), arguments=(), **variables):
        """Starts the program, under `hotstart run` or else on the framework's stock cache.

        `launcher` goes between `python` and the program, as in ("-m", "torch.distributed.run").
        """
        script = self.program / Path(self.subject.files[0]).name
        variable = self.subject.python_variable
        command = [
            os.environ[variable] if variable else sys.executable,
            *launcher,
            script,
            *arguments,
        ]
        environment = self._environment()
        if hotstart:
            command = [find_cli(), "run", *run_options, "--", *command]
        else:
            environment |= self.subject.stock_environment
        directory = Path(tempfile.mkdtemp(prefix="job-", dir=self.root))
        return Job(command, environment | variables, directory)

    def run(self, *, patience=PATIENCE, **options):
        """Runs the program to its end. The options are those of `start`."""
        with self.start(**options) as job:
            return job.finish(patience)

    def stored_names(self):
        """The name of each entry's key."""
        listing = subprocess.check_output([find_cli(), "ls", "--json"], env=self._environment())
        return [entry["name"] for entry in json.loads(listing)["entries"]]

    def stats(self):
        command = [find_cli(), "stats", "--json"]
        return json.loads(subprocess.check_output(command, env=self._environment()))

    def why(self):
        """For each of the store's latest misses, the lines of `hotstart why` on what differs."""
        command = [find_cli(), "why", "--json", "--limit", "200"]
        misses = json.loads(subprocess.check_output(command, env=self._environment()))["misses"]
        return [[difference["text"] for difference in miss["differences"]] for miss in misses]

    def copy_store_from(self, other):
        """Without its files' digests: a new host has yet to read its compilers and headers."""
        options = {"ignore": shutil.ignore_patterns("digests"), "copy_function": shutil.copy}
        shutil.copytree(other.store, self.store, dirs_exist_ok=True, **options)

    def edit(self, file, old, new):
        path = self.program / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        # Python's own cache misses an edit that keeps the size, within a second of the last.
        for compiled in self.program.rglob("*.pyc"):
            compiled.unlink()

    def _environment(self):
        environment = {k: v for k, v in os.environ.items() if "HOTSTART_" not in k}
        environment.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
        private = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
        for name in (*private, *self.subject.directory_variables):
            directory = self.framework_directory / name.lower()
            directory.mkdir(parents=True, exist_ok=True)
            environment[name] = str(directory)
        if search_path := environment.get("PYTHONPATH"):
            entries = map(os.path.abspath, search_path.split(os.pathsep))
            environment["PYTHONPATH"] = os.pathsep.join(entries)
        ours = {"HOTSTART_DIR": str(self.store), "PROBE_DEVICE": self.device}
        return environment | ours | self.subject.environment


def race(machines, **options):
    """Runs each machine's program, and lets all make their first call at the same moment."""
    with contextlib.ExitStack() as stack:
        gate = stack.enter_context(tempfile.NamedTemporaryFile(dir=machines[0].root))
        fcntl.flock(gate, fcntl.LOCK_EX)
        jobs = [stack.enter_context(m.start(PROBE_GATE=gate.name, **options)) for m in machines]
        for job in jobs:
            job.wait_for("ready")
        fcntl.flock(gate, fcntl.LOCK_UN)
        return [job.finish() for job in jobs]
