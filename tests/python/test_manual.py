import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs/python.md"


def test_the_examples_of_the_manual_run(run_python):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    program = "".join(examples) + "import ctypes; print(ctypes.CDLL(library).answer())"
    assert run_python(program) == "{} kernel.so\n42\n"


def test_the_example_of_the_readme_runs(run_python, tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "example.py").write_text(example)
    program = f"import runpy; runpy.run_path({str(tmp_path / 'example.py')!r})"
    assert run_python(program) == "b'code for 64 rows of f16'\n"


def test_every_page_is_in_the_readme_and_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    pages = sorted(ROOT.glob("docs/*.md"))
    readme = ROOT / "README.md"
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []
    broken = []
    for page in [readme, *pages]:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
