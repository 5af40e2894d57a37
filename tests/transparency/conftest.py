import collections
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "frameworks"))  # For `harness` and `subjects`.


def pytest_collection_modifyitems(config, items):
    if config.getoption("--slice"):
        parts = (getattr(item, "callspec", None) for item in list(items))
        kept = (not each or each.params["part"].in_slice for each in parts)
        items[:] = [item for item, is_kept in zip(items, kept, strict=True) if is_kept]


def pytest_terminal_summary(terminalreporter):
    """The counts of docs/transparency.md."""
    totals = collections.defaultdict(collections.Counter)
    for report in (r for kind in ("passed", "failed") for r in terminalreporter.getreports(kind)):
        for framework, counts in report.user_properties:
            totals[framework].update(counts)
    for framework, counts in sorted(totals.items()):
        figures = ", ".join(f"{name}: {count}" for name, count in counts.items())
        terminalreporter.write_line(f"{framework}: {figures}")
