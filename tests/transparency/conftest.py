import collections
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "frameworks"))  # For `harness` and `subjects`.


def pytest_collection_modifyitems(config, items):
    def is_chosen(part):
        return part.device == config.option.device and (part.in_slice or not config.option.slice)

    items[:] = [i for i in items if not hasattr(i, "callspec") or is_chosen(**i.callspec.params)]


def pytest_terminal_summary(terminalreporter):
    """The counts of docs/contributing/transparency.md."""
    totals = collections.defaultdict(collections.Counter)
    for report in (r for kind in ("passed", "failed") for r in terminalreporter.getreports(kind)):
        for framework, counts in report.user_properties:
            totals[framework].update(counts)
    for framework, counts in sorted(totals.items()):
        figures = ", ".join(f"{name}: {count}" for name, count in counts.items())
        terminalreporter.write_line(f"{framework}: {figures}")
