"""Hosts for the tests of the commands that copy entries: a directory and an environment each."""

import json
import os
import subprocess
import sys
from pathlib import Path

import hotstart

# Compiles the kernels from one number up to another, and prints how many were not cached.
JOB = """
import sys, hotstart
cache = hotstart.Cache()
for number in range(*map(int, sys.argv[1:])):
    content = b"kernel %d " % number * 100
    entry = cache.get_or_compile(hotstart.Key("kernel", number=number), lambda: {"out": content})
    assert entry["out"] == content
print(cache.stats().compiles)
"""


def key(number, name="kernel"):
    return hotstart.Key(name, number=number)


def content(number):
    return b"kernel %d " % number * 100


class Host:
    def __init__(self, directory, **variables):
        """A variable in lower case is a setting."""
        self.dir = Path(directory)
        named = {f"HOTSTART_{n.upper()}" if n.islower() else n: v for n, v in variables.items()}
        self.environment = {
            **os.environ,
            # `push` looks there for the Python that has huggingface_hub.
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "HOME": str(self.dir.parent),
            "XDG_CACHE_HOME": "",
            "HOTSTART_CONFIG": os.devnull,
            "HOTSTART_DIR": str(self.dir),
            "HOTSTART_TIMEOUT": "60s",
            **{name: str(value) for name, value in named.items()},
        }

    def fill(self, numbers, name="kernel"):
        cache = hotstart.Cache(dir=self.dir, remote="")
        for number in numbers:
            cache.put(key(number, name), {"out": content(number)})
        return self

    def file_of(self, number, name="kernel"):
        digits = key(number, name).hex()
        return self.dir / "v1" / digits[:2] / digits

    def kernels(self, name="kernel"):
        """The numbers below 100 that the directory has intact."""
        cache = hotstart.Cache(dir=self.dir, remote="", readonly=True)
        entries = {number: cache.get(key(number, name)) for number in range(100)}
        return [n for n, entry in entries.items() if entry and entry["out"] == content(n)]

    def start(self, *words, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options
        return subprocess.Popen(list(map(str, words)), env=self.environment, text=True, **pipes)

    def run(self, *words):
        with self.start(*words) as process:
            try:
                output, errors = process.communicate(timeout=120)
            finally:
                process.kill()
        return subprocess.CompletedProcess(words, process.returncode, output, errors)

    def report(self, *words, status=0):
        done = self.run("hotstart", *words, "--json")
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *words, status=1):
        done = self.run("hotstart", *words)
        assert done.returncode == status, done.stderr
        return done.stderr

    def job(self, *span, label=None):
        """Returns its number of compiles, and what it wrote to stderr."""
        wrapper = ["hotstart", "run", "--quiet", "--label", label, "--"] if label else []
        done = self.run(*wrapper, sys.executable, "-c", JOB, *span)
        assert done.returncode == 0, done.stderr
        return int(done.stdout), done.stderr


def counts(report):
    """Those that are not zero."""
    return {
        name: report[name] for name in ["copied", "present", "missing", "failed"] if report[name]
    }
