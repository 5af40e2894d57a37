"""The pages of the manual, and their fenced blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATHS = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {path.name: path for path in PATHS}

_FENCED = re.compile(r"^( *)(```+|~~~+)([^\n]*)\n(.*?)^\1\2$", re.MULTILINE | re.DOTALL)


def blocks_in(text):
    """Maps each language to its blocks, in order."""
    found = {}
    for indent, _, language, body in _FENCED.findall(text):
        found.setdefault(language, []).append(re.sub(f"(?m)^{indent}", "", body))
    return found


def blocks(page):
    return blocks_in(PAGES[page].read_text())


def prose(page):
    return _FENCED.sub("", PAGES[page].read_text())
