"""`hotstart doctor` as a program, on a framework made for the test."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import hotstart

ADAPTER = """
def attach(hooks):
    def hook(late):
        hooks.wrap(late, "compile", lambda original, source: original(source), ["source"])
    hooks.when_imported("toy.late", hook)
"""


@pytest.fixture
def site(tmp_path, environment):
    site = tmp_path / "site"
    files = {
        "toy/__init__.py": "import tempfile; tempfile.mkdtemp(); __version__ = '4.2'; print('hi')",
        "toy/late.py": "def compile(source): pass",
        "toy_adapter.py": ADAPTER,
        "toy.dist-info/entry_points.txt": "[hotstart.adapters]\ntoy = toy_adapter:attach",
    }
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    environment["PYTHONPATH"] += f":{site}"
    environment["TMPDIR"] = str(tmp_path)
    return site


def frameworks(cli, status=0, python=sys.executable):
    report = json.loads(cli("doctor", "--json", "--python", python, status=status).stdout)
    assert report["failures"] == status
    return [(f["level"], f["text"]) for f in report["findings"] if f["topic"] == "frameworks"]


def test_hooks_that_fit_pass_and_nothing_is_left_behind(cli, site, tmp_path):
    before = set(tmp_path.rglob("*"))

    assert frameworks(cli) == [("ok", "toy 4.2: every hook fits")]
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "text", "level", "cause"),
    [
        ("late.py", "def compile(graph): pass", "failure", "compile takes (graph), not (source)"),
        ("late.py", "import gone", "warning", "toy.late: ModuleNotFoundError"),
        ("__init__.py", "raise OSError('no driver')", "warning", "imported: OSError('no driver')"),
        ("__init__.py", "import os; os.kill(os.getpid(), 9)", "warning", "by signal 9"),
    ],
)
def test_a_framework_in_trouble_is_named_with_the_cause(cli, site, name, text, level, cause):
    (site / "toy" / name).write_text(text)

    [(found, said)] = frameworks(cli, status=int(level == "failure"))
    assert found == level
    assert said.startswith("toy")
    assert cause in said


def test_an_import_that_hangs_is_given_up(cli, site, tmp_path):
    (site / "toy/__init__.py").write_text("import time; time.sleep(600)")
    impatient = "from hotstart._install import fit; fit._SECONDS_TO_IMPORT = 1; fit.main()"
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\nexec {sys.executable} -c '{impatient}'\n")
    python.chmod(0o755)

    assert frameworks(cli, python=python) == [
        ("warning", "toy cannot be imported: it had not finished after 1 s")
    ]


def test_a_python_without_the_package_fails_only_if_it_was_asked_for(cli, environment):
    del environment["PYTHONPATH"]

    [(level, text)] = frameworks(cli, status=1)
    assert (level, "No module named 'hotstart'" in text) == ("failure", True)
    assert "\n0 failures, " in cli("doctor").stdout


def test_it_shows_the_settings_and_a_failure_sets_the_status(cli, environment, tmp_path):
    (tmp_path / "cache").touch()

    text = cli("doctor", status=1).stdout
    assert text.startswith(cli("config").stdout)
    assert f"  failure  {tmp_path}/cache is no directory\n           Fix: Move it away" in text
    assert text.endswith("\n1 failure, 0 warnings\n")


def test_a_pack_is_checked_for_damage_and_trust(cli, environment, tmp_path):
    def finding(status):
        findings = json.loads(cli("doctor", "--json", status=status).stdout)["findings"]
        return [(f["check"], f["level"]) for f in findings if f["topic"] == "remote"]

    pack = tmp_path / "kernels.hotpack"
    hotstart.Cache(dir=tmp_path / "cache").put(hotstart.Key("k"), {"a": b"code"})
    cli("export", pack)
    environment["HOTSTART_REMOTE"] = str(pack)
    assert finding(0) == [("reach", "ok")]
    environment["HOTSTART_TRUSTED_KEYS"] = "ed25519:" + "1" * 64
    assert finding(1) == [("trust", "failure")]
    pack.write_bytes(pack.read_bytes()[:-1])
    assert finding(1) == [("reach", "failure")]


@pytest.mark.parametrize(("folder", "checks"), [("plain", []), ("with space", ["preload"])])
def test_it_warns_where_a_jobs_compilers_cannot_be_cached(
    cli, environment, tmp_path, folder, checks
):
    built = Path(hotstart.__file__).parents[2]
    shutil.copytree(built / "lib/hotstart", tmp_path / folder / "lib/hotstart")
    (tmp_path / folder / "bin").mkdir()
    shutil.copy(built / "bin/hotstart", tmp_path / folder / "bin")
    environment["PATH"] = f"{tmp_path / folder / 'bin'}:{environment['PATH']}"

    findings = json.loads(cli("doctor", "--json").stdout)["findings"]
    assert [each["check"] for each in findings if each["topic"] == "compilers"] == checks
