import re

import pytest
from pages import PAGES, PATHS, prose


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_no_two_pages_have_one_name():
    assert list(PAGES.values()) == PATHS


def test_every_page_is_in_the_readme():
    linked = {"README.md", *re.findall(r"\(docs/[\w-]+/([^)#]+)", prose("README.md"))}
    assert set(PAGES) - linked == set()


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    broken = []
    text = re.sub(r"`.*?`", "", prose(page), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / file if file else PAGES[page]
        if not target.exists() or (anchor and anchor not in anchors(target.name)):
            broken.append(f"{file}#{anchor}")
    assert broken == []
