"""Compares a run under Hotstart with the run without it."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/contributing/transparency.md").read_text()
# The first column of the page's table of reasons.
REASONS = set(re.findall(r"^\| `(.+?)` \|", PAGE.partition("## Why a warm run")[2], re.MULTILINE))


def events(outcome, kind):
    return [event for event in outcome.events if event["event"] == kind]


def passed(outcome):
    """The tests that passed in all of their steps."""
    tests = events(outcome, "test")
    return {e["test"] for e in tests} - {e["test"] for e in tests if e["outcome"] != "passed"}


def values(outcome):
    return {event["name"]: event["value"] for event in events(outcome, "value")}


def is_excused(part, test):
    return any(re.search(pattern, test) for pattern in part.excused)


def differences(part, reference, outcome):
    """What a user would notice."""
    if outcome.status != reference.status:
        yield f"the status is {outcome.status}, not {reference.status}:\n{outcome.output[-3000:]}"
    texts = {event["test"]: event["text"] for event in events(outcome, "test") if event["text"]}
    for test in sorted(passed(reference) - passed(outcome)):
        if not is_excused(part, test):
            yield f"{test} does not pass:\n{texts.get(test, 'it did not run to its end')}"
    for name, value in values(reference).items():
        if (actual := values(outcome).get(name)) != value:
            yield f"{name} is {actual!s:.300}, not {value:.300}"
    for warning in events(outcome, "warning"):
        if "adapter" in warning["text"]:
            yield f"in {warning['test']}: {warning['text']}"


def warm_compiles(part, reference, warm):
    """Those of a program, or of the tests that are compared."""
    compared = {test for test in passed(reference) if not is_excused(part, test)}
    return [event for event in events(warm, "compile") if event["test"] in {"", *compared}]


def unexplained(part, compiles):
    """A program of ours may compile nothing at all."""
    for event in compiles:
        if part.program or event["reason"] not in REASONS:
            yield f"{event['test']} compiles {event['label']} ({event['reason'] or 'a miss'})"
