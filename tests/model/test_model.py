"""spin tries every order of events in a model of the leases, and in some that are broken."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

MODELS = {
    "redis": [r"-DSTORE=\"redis.pml\"", "lease.pml"],
    "bucket": [r"-DSTORE=\"bucket.pml\"", "lease.pml"],
    "file server": [r"-DSTORE=\"files.pml\"", "lease.pml"],
    "local disk": [r"-DSTORE=\"files.pml\"", "-DLOCKS", "lease.pml"],
    "nested compiles": ["cycle.pml"],
}

# What spin says of each promise.
TWO_HOLDERS = "assertion violated .*in_turn"
REPEATED_COMPILE = "assertion violated .*compiles"
NEEDLESS_WAIT = "assertion violated hung"
ENDLESS_WAIT = "assertion violated .*waited"
DEADLOCK = "invalid end state"


def search(directory, model, *options, optimization):
    def run(*words):
        done = subprocess.run(words, cwd=directory, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for source in Path(__file__).parent.glob("*.pml"):
        shutil.copy(source, directory)
    run("spin", "-a", *options, *MODELS[model])
    run("cc", optimization, "-w", "-DSAFETY", "-DNOFAIR", "pan.c", "-o", "pan")
    return run("./pan", "-n", "-w22")


@pytest.mark.parametrize("model", MODELS)
def test_no_order_of_events_breaks_a_promise(model, tmp_path):
    report = search(tmp_path, model, optimization="-O1")
    assert "errors: 0" in report
    assert not re.search("Search not completed|depth too small", report)


@pytest.mark.parametrize(
    ("model", "flaw", "finding"),
    [
        ("redis", "NEVER_BEATS", TWO_HOLDERS),
        ("redis", "NEVER_TAKES_OVER", NEEDLESS_WAIT),
        ("redis", "WAITS_FOR_EVER", ENDLESS_WAIT),
        ("redis", "SKIPS_THE_LAST_LOOK", REPEATED_COMPILE),
        ("redis", "RELEASES_BEFORE_UPLOAD", REPEATED_COMPILE),
        ("redis", "FREES_ITS_SUCCESSOR", TWO_HOLDERS),
        ("bucket", "WRITES_WITHOUT_CONDITION", TWO_HOLDERS),
        ("bucket", "FREES_ITS_SUCCESSOR", TWO_HOLDERS),
        ("file server", "FREES_ITS_SUCCESSOR", TWO_HOLDERS),
        ("local disk", "LOCKS_A_REMOVED_FILE", TWO_HOLDERS),
        ("local disk", "KEEPS_A_SUPERSEDED_FILE", TWO_HOLDERS),
        ("nested compiles", "HIDES_ITS_HOLDERS_CHAIN", DEADLOCK),
    ],
)
def test_a_flaw_is_found(model, flaw, finding, tmp_path):
    assert re.search(f"pan:1: {finding}", search(tmp_path, model, f"-D{flaw}", optimization="-O0"))
