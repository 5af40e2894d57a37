#!/usr/bin/env python3
"""Print a chart of docs/concepts/performance.md, as SVG: a bar for each row that has a target."""

import argparse
import math
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

WIDTH, ROW, TOP = 900, 17, 62
LEFT, RIGHT = 470, 850  # Of the bars.
LEAST, MOST = 0.01, 3.0
INK, FAINT, MET, MISSED = "#1f2328", "#d1d9e0", "#2f7bbf", "#d1570f"
OURS, OTHERS = "Hotstart, new host over Redis", "#9aa4af"


class Bar(NamedTuple):
    label: str
    ratio: float
    target: float


def read_rows(page: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row of each table, with the heading of its section."""
    heading, header = "", []
    for line in page.splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if line.startswith("## "):
            heading = line[3:]
        elif not line.startswith("|"):
            header = []
        elif not header:
            header = cells
        else:
            yield heading, dict(zip(header, cells, strict=True))


def read_sections(page: str) -> dict[str, list[Bar]]:
    """The bars under each heading. A ratio of zero has no place on the scale."""
    sections: dict[str, list[Bar]] = {}
    for heading, row in read_rows(page):
        if row.get("Target", "").strip("-"):
            ratio, target = float(row["Ratio"]), float(row["Target"].partition(",")[0])
            if ratio > 0:
                bar = Bar(f"{row['What']} / {row['Peer']}", ratio, target)
                sections.setdefault(heading, []).append(bar)
    return sections


def read_models(page: str) -> dict[str, dict[str, float]]:
    """For each model, the seconds of its whole process in each way that it was run."""
    rows = {row.get("What", ""): row for _, row in read_rows(page)}

    def seconds(model: str, what: str, column: str) -> float:
        return float(rows[f"torch: {model}, {what}"][column].removesuffix(" s"))

    models = {}
    for model in re.findall(r"^torch: (.*), whole process$", "\n".join(rows), re.MULTILINE):
        ours = seconds(model, "whole process", "Hotstart")
        models[model] = {
            "torch.compile, cold": seconds(model, "cold", "Theirs"),
            "torch's own warm cache": seconds(model, "whole process", "Theirs"),
            OURS: ours,
            "Eager, with no compile": ours - seconds(model, "added to eager", "Hotstart"),
        }
    return models


def place(ratio: float) -> float:
    share = math.log(min(max(ratio, LEAST), MOST) / LEAST) / math.log(MOST / LEAST)
    return round(LEFT + share * (RIGHT - LEFT), 1)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def stroke(start: tuple[float, float], end: tuple[float, float], colour: str, width: int) -> str:
    path = f"M{start[0]} {start[1]}L{end[0]} {end[1]}"
    return f'<path d="{path}" stroke="{colour}" stroke-width="{width}"/>'


def draw_bar(bar: Bar, y: int) -> Iterator[str]:
    colour = MET if bar.ratio <= bar.target else MISSED
    yield text(22, y + 4, bar.label)
    yield stroke((place(1), y), (place(bar.ratio), y), colour, 9)
    yield stroke((place(bar.target), y - 7), (place(bar.target), y + 7), INK, 2)
    yield text(WIDTH - 10, y + 4, f"{bar.ratio:g}", 'text-anchor="end"')


def canvas(width: int, height: int, font_size: int) -> Iterator[str]:
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        f'font-family="Arial, sans-serif" font-size="{font_size}" fill="{INK}">'
    )
    yield '<rect width="100%" height="100%" fill="#fff"/>'


def draw_models(models: dict[str, dict[str, float]]) -> Iterator[str]:
    left, gap, y = 290, 10, 46
    scale = (RIGHT - left) / max(max(ways.values()) for ways in models.values())
    yield from canvas(WIDTH, y + sum(ROW * len(ways) + gap for ways in models.values()) - gap, 13)
    title = "From a process's start to its exit, for a small model on two CPU cores"
    yield text(10, 22, title, 'font-size="15" font-weight="bold"')
    for model, ways in models.items():
        yield text(10, y + 4, model, 'font-weight="bold"')
        for way, seconds in ways.items():
            end = round(left + seconds * scale, 1)
            yield text(left - 8, y + 4, way, 'text-anchor="end"')
            yield stroke((left, y), (end, y), MET if way == OURS else OTHERS, 12)
            yield text(end + 6, y + 4, f"{seconds:.1f} s")
            y += ROW
        y += gap
    yield "</svg>"


def draw(sections: dict[str, list[Bar]]) -> Iterator[str]:
    height = TOP + ROW * sum(len(bars) + 1 for bars in sections.values())
    yield from canvas(WIDTH, height, 11)
    yield text(10, 22, "Hotstart's cost over its peer's", 'font-size="15" font-weight="bold"')
    yield text(10, 40, "Left is better. The black mark is the target; an orange bar misses it.")
    for ratio in (0.01, 0.03, 0.1, 0.3, 1, 3):
        yield text(place(ratio), TOP - 14, f"{ratio:g}", 'text-anchor="middle"')
        yield stroke((place(ratio), TOP - 8), (place(ratio), height - 6), FAINT, 1)
    y = TOP
    for heading, bars in sections.items():
        yield text(10, y + 4, heading, 'font-weight="bold"')
        for bar in bars:
            yield from draw_bar(bar, y := y + ROW)
        y += ROW
    yield "</svg>"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--whole-process", action="store_true", help="the README's chart instead")
    arguments = parser.parse_args()
    page = arguments.page.read_text()
    chart = draw_models(read_models(page)) if arguments.whole_process else draw(read_sections(page))
    print(*chart, sep="\n")
