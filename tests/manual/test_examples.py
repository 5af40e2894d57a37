"""Every fenced block of the manual is run here, is run by a test of its own, or is only text."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter

import pytest
from pages import PAGES, ROOT, blocks, blocks_in
from runners import RUNNERS, can_run
from sandbox import Sandbox
from scenes import LACKING, OWN_TESTS, SCENES, Scene

KINDS = [(page, language) for page in PAGES for language in blocks(page)]


def run(sandbox, language, examples, scene):
    assert language in RUNNERS, f"no test runs blocks of '{language}'; see docs/contributing"
    RUNNERS[language](sandbox, examples, scene)


def scene_of(page, language):
    return SCENES.get((page, language), Scene())


def cases():
    for page, language in KINDS:
        commands = "".join(blocks(page)[language]).splitlines()
        if language != "text" and (page, language) not in OWN_TESTS and any(map(can_run, commands)):
            marks = [pytest.mark.component] if scene_of(page, language).component else []
            yield pytest.param(page, language, marks=marks)


@pytest.fixture(scope="module")
def runs(request, prefix, tmp_path_factory):
    """Starts all the cases that were selected, as many at once as there are cores."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        started = {}
        for item in request.session.items:
            if item.module is request.module and "runs" in item.fixturenames:
                page, language = kind = itemgetter("page", "language")(item.callspec.params)
                sandbox = Sandbox(tmp_path_factory.mktemp(f"{page}-{language}-"), prefix)
                examples = blocks(page)[language]
                started[kind] = pool.submit(run, sandbox, language, examples, scene_of(*kind))
        yield started
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize(("page", "language"), list(cases()))
def test_the_examples_work(runs, page, language):
    runs[page, language].result()


def test_no_scene_or_exception_outlives_its_example():
    assert {*SCENES, *OWN_TESTS} - set(KINDS) == set()
    for (page, language), test in OWN_TESTS.items():
        assert f'blocks("{page}")["{language}"]' in (ROOT / test).read_text()
    code = "".join("".join(blocks(page)[language]) for page, language in KINDS)
    assert [each for each in LACKING if not re.search(each, code, re.MULTILINE)] == []


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("```\nhotstart ls\n```", "no test runs blocks of ''"),
        ("- Item\n  ~~~rust\n  fn main() {}\n  ~~~", "no test runs blocks of 'rust'"),
        ("```sh\nhotstart list && true\nhotstart ls\n```", "there is no command"),
        ("```sh\nexport HOTSTART_SIZE=1\n```", "HOTSTART_SIZE"),
        ("```sh\ncurl --version\n```", "command not found"),
        ("```console\n$ hotstart --version\nhotstart 0.0\n```", "Shown"),
        ("```console\n$ hotstart config\nSETTING VALUE FROM\n```", "Shown"),
        ("```python\nprint(1 + 1)  # 3\n```", "Shown"),
        (
            "```python\nimport hotstart, os\n"
            "hotstart.Cache().get_or_compile(hotstart.Key('k', a=os.getpid()), dict)\n```",
            "the warm run's compiles",
        ),
        ("```python\nimport hotstart\nhotstart.Cash()\n```", "AttributeError"),
    ],
)
def test_a_wrong_example_fails(sandbox, block, complaint):
    ((language, examples),) = blocks_in(block).items()
    with pytest.raises(AssertionError, match=complaint):
        run(sandbox, language, examples, Scene())


def test_no_server_is_left_in_an_example(sandbox):
    for page, language in KINDS:
        text = sandbox.localize("".join(blocks(page)[language]))
        assert set(re.findall(r"(\w+)://", text)) <= {"file"}, page
