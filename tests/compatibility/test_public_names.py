"""No public name disappears, and none appears unnoticed. cpp_names.cpp has those of C++."""

import re
from pathlib import Path

from command_names import commands_and_flags, reports, settings, url_options
from library_names import DOCS, NOT_SHOWN, c_names, kit_names, python_names

LIST = Path(__file__).with_name("public_names.txt")


def test_the_public_names_are_those_on_the_list(tmp_path):
    listed = set(LIST.read_text().splitlines())
    present = {*c_names(), *python_names(), *kit_names()} - NOT_SHOWN
    present |= {*commands_and_flags(), *settings(), *url_options(), *reports(tmp_path)}
    assert sorted(listed - present) == [], "programs rely on these, so they must stay"
    assert sorted(present - listed) == [], f"add these to {LIST.name}, if they are to stay for ever"


def test_the_manual_shows_each_name_on_the_list():
    """For C, it names the header as its reference."""
    manual = "".join(page.read_text() for page in DOCS.rglob("*.md"))
    shown = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`", manual, re.DOTALL))))
    names = [name for name in LIST.read_text().splitlines() if not name.startswith("c ")]

    def last_word(name):
        words = re.findall(r"\w+", name.removesuffix(".__init__").partition("{")[0])
        return words[-1].removeprefix("hotstart_")

    assert [name for name in names if last_word(name) not in shown] == []
