"""One thing changes between two processes, and the second must get what it would get uncached."""

import base64
import dataclasses
import hashlib
import json
import random
import re
import shutil
import textwrap
from pathlib import Path

import pytest
from harness import Machine
from kinds import all_edits

RUNNER = str(Path(__file__).with_name("runner.py"))


def write(folder, adapter, edit, value):
    def filled(text):
        return textwrap.dedent(text).replace("$value", str(value))

    files = {name: filled(text) for name, text in edit.files.items()}
    files["program.py"] = textwrap.dedent(adapter.prelude) + filled(edit.program)
    files["environment.json"] = json.dumps({k: filled(v) for k, v in edit.environment.items()})
    for name, text in list(files.items()):
        if module := name.partition("site-packages/")[2]:
            digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=")
            record = f"site-packages/{Path(module).parts[0].removesuffix('.py')}-1.dist-info/RECORD"
            row = f"{module},sha256={digest.decode()},{len(text)}\n"
            files[record] = files.get(record, "") + row
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run_all(adapter, edits, root, seed):
    """For each way of running them, what was printed, and each edit's event by its id."""
    subject = dataclasses.replace(adapter.subject, files=(RUNNER, *adapter.helpers))
    cached, uncached = Machine(subject, root / "cached"), Machine(subject, root / "uncached")
    # Each has a folder, which its versions take in turn.
    folders = {id(edit): root / "programs" / str(number) for number, edit in enumerate(edits)}

    def run(machine, version, **options):
        for edit in edits:
            values = edit.values(random.Random(f"{seed} {edit.name}"))
            write(folders[id(edit)], adapter, edit, values[version])
        arguments = [adapter.imports, *map(str, folders.values())]
        outcome = machine.run(arguments=arguments, patience=3600, **adapter.for_all, **options)
        events = {event["folder"]: event for event in outcome.events if event["event"] == "value"}
        return outcome.output, {each: events.get(str(folder)) for each, folder in folders.items()}

    off = {"hotstart": False, "HOTSTART_DISABLE": "1", **subject.uncached_environment}
    return {
        "before": run(cached, 0, **adapter.environment),
        "after": run(cached, 1, **adapter.environment),
        "again": run(cached, 1, **adapter.environment),
        "uncached": run(uncached, 1, **off),
    }


@pytest.fixture(scope="session")
def runs_of(request, tmp_path_factory):
    """Runs all the chosen edits of an adapter, when the first of them is asked for."""
    known = {}

    def runs(adapter):
        if adapter.name not in known:
            items = (item for item in request.session.items if item.module.__name__ == __name__)
            chosen = (item.callspec.params for item in items)
            edits = [each["edit"] for each in chosen if each["adapter"] is adapter]
            root = tmp_path_factory.mktemp(adapter.name)
            known[adapter.name] = run_all(adapter, edits, root, request.config.option.seed)
        return known[adapter.name]

    return runs


@pytest.mark.parametrize(
    ("adapter", "edit"),
    [
        pytest.param(a, e, id=f"{a.name}-{e.kind}-{e.name}", marks=pytest.mark.xdist_group(a.name))
        for a, e in all_edits()
    ],
)
def test_a_change_gives_the_uncached_result(adapter, edit, runs_of):
    events = {}
    for way, (output, by_id) in runs_of(adapter).items():
        assert by_id[id(edit)], f"it failed {way}:\n{output}"
        for line in re.findall(".*(?:the adapter|adapter failed).*", output):
            assert adapter.expected_warning, output
            assert adapter.expected_warning in line, output
        events[way] = by_id[id(edit)]
    expected = events["uncached"]["value"]

    assert events["before"]["value"] != expected, "the change has no effect"
    assert events["after"]["value"] == expected
    assert events["again"]["value"] == expected
    if edit.is_cached:
        assert events["again"]["hits"] > 0
        assert events["again"]["misses"] == 0
        # What no key describes is never looked up, and so is no miss.
        assert not [text for text in events["again"]["warnings"] if "not cached" in text]
