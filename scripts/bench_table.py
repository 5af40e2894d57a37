"""Turn the benchmarks' lines of JSON into a table. Exits with 1 if a target was missed."""

import argparse
import json
import math
import sys
from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]

HEADER = ("What", "Hotstart", "Peer", "Theirs", "Ratio", "Target", "Met")


def read_rows(lines: Iterable[str]) -> list[Row]:
    """Add `ratio` and `met` to each row, and pass on to stderr the lines that are none."""
    rows = []
    for line in lines:
        if not line.startswith("{"):
            sys.stderr.write(line)
            continue
        row = json.loads(line)
        ratio = row["ours"] / row["theirs"] if row["theirs"] > 0 else None
        met = None if row["target"] is None else ratio is not None and ratio <= row["target"]
        rows.append({**row, "ratio": ratio, "met": met})
    return rows


def figure(value: float | None) -> str:
    """Three significant digits or more, and never an exponent."""
    if value is None:
        return ""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{decimals}f}"


def cells(row: Row) -> tuple[str, ...]:
    return (
        row["name"],
        f"{figure(row['ours'])} {row['unit']}",
        row["peer"],
        f"{figure(row['theirs'])} {row['unit']}",
        figure(row["ratio"]),
        "" if row["target"] is None else f"{row['target']:.3g}",
        {None: "", True: "yes", False: "NO"}[row["met"]],
    )


def markdown_table(rows: list[Row]) -> str:
    lines = [HEADER, *([cell.replace("|", r"\|") for cell in cells(row)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON array instead")
    as_json = parser.parse_args().json
    rows = read_rows(sys.stdin)
    if not rows:
        return "dev: the benchmarks reported nothing"
    print(json.dumps(rows, indent=2) if as_json else markdown_table(rows))
    missed = sum(row["met"] is False for row in rows)
    return f"dev: targets missed: {missed}" if missed else None


if __name__ == "__main__":
    sys.exit(main())
