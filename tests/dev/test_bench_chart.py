import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
FIGURES = ROOT / "docs/concepts/performance.md"

PAGE = """
## Disk

| What | Hotstart | Peer | Theirs | Ratio | Target |
|---|---|---|---|---|---|
| <hit> & run | 1 us | read | 10 us | 0.1 | 1 |
| put | 2 us | write | 1 us | 2.00 | 1.5, **missed** |
| for scale | 2 us | write | 1 us | 2.00 |  |
"""


def chart_of(page, *options):
    command = [sys.executable, ROOT / "scripts/bench_chart.py", page, *options]
    return subprocess.check_output(command, text=True)


def test_the_chart_in_the_docs_shows_the_figures_of_its_page():
    assert chart_of(FIGURES) == FIGURES.with_suffix(".svg").read_text()


def test_the_chart_in_the_readme_shows_the_figures_of_that_page():
    drawn = FIGURES.with_name("whole-process.svg").read_text()
    assert chart_of(FIGURES, "--whole-process") == drawn


def test_a_model_has_a_bar_for_each_way_that_it_was_run(tmp_path):
    (tmp_path / "page.md").write_text(
        "| What | Hotstart | Theirs |\n|---|---|---|\n"
        "| torch: toy, whole process | 5 s | 7 s |\n"
        "| torch: toy, added to eager | 1 s | 3 s |\n"
        "| torch: toy, cold | 21 s | 20 s |\n"
    )
    chart = ElementTree.fromstring(chart_of(tmp_path / "page.md", "--whole-process"))
    figures = [part.text for part in chart if (part.text or "").endswith(" s")]
    assert figures == ["20.0 s", "7.0 s", "5.0 s", "4.0 s"]


def test_a_row_with_a_target_is_a_bar_whose_colour_tells_whether_it_is_met(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    chart = ElementTree.fromstring(chart_of(tmp_path / "page.md"))
    labels = [part.text for part in chart if " / " in (part.text or "")]
    assert labels == ["<hit> & run / read", "put / write"]
    colours = [part.get("stroke") for part in chart if part.get("stroke-width") == "9"]
    assert colours == ["#2f7bbf", "#d1570f"]
