"""The program knows each command line, variable and URL in the manual, whether or not it is run."""

import functools
import json
import os
import re
import subprocess

import pytest
from pages import PAGES, ROOT, blocks, prose
from sandbox import SERVER_URL, checked

_START = r"(?:^|\$ |\(|\| |=\S+ |srun |run: )"


@functools.cache
def help_of(*command):
    return subprocess.run([*command, "--help"], capture_output=True, text=True).stdout


def config(**variables):
    """It only reads the settings, and connects to nothing."""
    environment = {"PATH": os.environ["PATH"], "HOTSTART_CONFIG": os.devnull, **variables}
    return checked(["hotstart", "config", "--json"], env=environment).stdout


@functools.cache
def known_names():
    """The settings' variables, and the other names that the source and the build use."""
    names = {f"HOTSTART_{row['name'].upper()}" for row in json.loads(config())["settings"]}
    sources = [ROOT / name for name in ("CMakeLists.txt", "cmake", "include", "python", "src")]
    return names | set(checked(["grep", "-rIohw", r"HOTSTART_\w*", *sources]).stdout.split())


def check(line):
    commands = re.findall(r"^  ([a-z]+)  ", help_of("hotstart"), re.MULTILINE)
    if re.match(rf"({'|'.join(commands)}) --", line):
        line = f"hotstart {line}"
    for command, rest in re.findall(rf"{_START}hotstart ([a-z]+)(.*?)(?= -- | \||#|$)", line):
        assert command in commands, line
        known = re.findall(r"--[\w-]+", help_of("hotstart", command).partition("Examples:")[0])
        assert set(re.findall(r"--[\w-]+", rest)) <= set(known), line
    for task in re.findall(r"\./dev ((?:test )?[a-z0-9]+)", line):
        assert f"\n  {task} " in help_of(ROOT / "dev"), line
    assert set(re.findall(r"\bHOTSTART_[A-Z_]*[A-Z]\b", line)) <= known_names(), line
    for url in re.findall(SERVER_URL, line):
        if not re.search(r"^chrome:|\[", url):  # A browser's page, or the grammar of URLs.
            config(HOTSTART_REMOTE=url.replace("$", ""))


@pytest.mark.parametrize("page", PAGES)
def test_the_program_knows_what_the_page_mentions(page):
    for span in re.findall(r"`([^`]+)`", prose(page)):
        check(" ".join(span.split()))
    for language, examples in blocks(page).items():
        if language not in ("c", "cpp", "cmake"):
            for line in "".join(examples).splitlines():
                check(line)


@pytest.mark.parametrize(
    "line",
    [
        "hotstart list",
        "HOTSTART_DIR=x hotstart run --lable x -- true",
        "gc --force",
        "./dev test servers",
        "HOTSTART_SIZE=1",
        "redis://127.0.0.1?tll=1d",
    ],
)
def test_a_wrong_mention_fails(line):
    with pytest.raises(AssertionError):
        check(line)
