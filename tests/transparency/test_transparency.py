import collections
import dataclasses
import shutil

import pytest
import runs
from differences import (
    PAGE,
    differences,
    events,
    is_excused,
    passed,
    unexplained,
    values,
    warm_compiles,
)
from harness import Outcome
from suites import Part, all_parts


@pytest.mark.parametrize("part", all_parts(), ids=lambda part: part.name)
def test_hotstart_changes_nothing_but_the_compiles(part, tmp_path, pytestconfig, record_property):
    source = ""
    if part.needs_source:
        option = f"--{part.subject.name}-source"
        source = pytestconfig.getoption(option)
        assert source, f"these tests come with the framework's source: name it with {option}"

    reference = runs.without_hotstart(part, tmp_path, source, reuse=pytestconfig.option.reuse)
    assert reference.status == 0, reference.output[-5000:]
    assert len(passed(reference)) + len(values(reference)) >= part.at_least, reference.output
    cold = runs.with_hotstart(part, tmp_path, source, "cold")
    warm = runs.with_hotstart(part, tmp_path, source, "warm")

    compiles = warm_compiles(part, reference, warm)
    excused = sum(is_excused(part, test) for test in passed(reference))
    counts = {
        "programs": int(bool(part.program)),
        "tests": len(passed(reference)) - excused,
        "excused": excused,
        "cold compiles": len(events(cold, "compile")),
        **collections.Counter(f"warm compiles ({event['reason']})" for event in compiles),
    }
    faults = [
        *(f"cold: {text}" for text in differences(part, reference, cold)),
        *(f"warm: {text}" for text in differences(part, reference, warm)),
        *(f"warm: {text}" for text in unexplained(part, compiles)),
    ]
    if pytestconfig.option.audit:
        audited = runs.with_hotstart(part, tmp_path, source, "audit")
        (stats,) = events(audited, "stats")
        counts["audits"] = stats["audits"]
        lenient = dataclasses.replace(part, excused=part.excused | dict.fromkeys(part.expect_hits))
        faults += (f"audit: {text}" for text in differences(lenient, reference, audited))
        if stats["mismatches"] or not stats["audits"]:
            faults.append(f"audit: {stats}")
            faults += (e["text"] for e in events(audited, "warning") if "an audit" in e["text"])
    record_property(part.subject.name, counts)
    if faults:
        pytest.fail("\n".join([*faults, f"The stores are in {tmp_path}"]), pytrace=False)
    assert cold.compiles, "the spy sees no compile"
    shutil.rmtree(tmp_path)


def test_the_manual_gives_the_reason_for_each_excused_test():
    reasons = {reason for part in all_parts() for reason in part.excused.values()}
    assert [reason for reason in reasons if reason not in PAGE] == []


def test_each_kind_of_difference_is_reported():
    def run(status, outcome, value, *more):
        test = {"event": "test", "test": "t", "outcome": outcome, "text": ""}
        return Outcome(status, "", [test, {"event": "value", "name": "v", "value": value}, *more])

    part = Part(name="", subject=None, spy="", tests=("t",))
    reference = run(0, "passed", "1")
    fault = {"event": "warning", "test": "t", "text": "the adapter failed"}
    others = [run(-11, "passed", "1"), run(0, "failed", "1"), run(0, "skipped", "1")]
    others += [run(0, "passed", "2"), run(0, "passed", "1", fault)]
    assert [len(list(differences(part, reference, other))) for other in others] == [1] * 5
    assert list(differences(part, reference, reference)) == []

    compiles = [{"test": "t", "label": "f", "reason": why} for why in ("", "whim", "error")]
    assert len(list(unexplained(part, compiles))) == 2
