"""What a release has stored opens, whole, in every later one."""

import shutil
import subprocess
from pathlib import Path

import pytest
from stored import ENTRIES, HEADER, SIGNER

import hotstart


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format1", tmp_path / "format1")


def check_every_entry(cache, tree):
    (tree / "tile.h").write_text(HEADER)
    for key, members in ENTRIES.items():
        entry = cache.get(key, roots=[tree])
        assert entry is not None, cache.why(key)
        assert {name: bytes(view) for name, view in entry.items()} == members
        assert entry.compile_time == 1.5
    (tree / "other.h").touch()
    assert cache.get(hotstart.Key("with a header"), roots=[tree]) is None


def test_a_directory_opens(stored, tmp_path):
    check_every_entry(hotstart.Cache(dir=stored / "cache"), tmp_path)


@pytest.mark.parametrize(
    ("name", "trusted"),
    [
        ("plain.hotpack", None),
        ("signed.hotpack", None),
        ("signed.hotpack", SIGNER),
        ("remote", SIGNER),
    ],
)
def test_a_pack_or_a_remote_opens(stored, tmp_path, name, trusted):
    cache = hotstart.Cache(remote=(stored / name).as_uri(), trusted_keys=trusted)
    check_every_entry(cache, tmp_path)


def test_a_pack_can_be_imported(stored, tmp_path):
    subprocess.run(["hotstart", "import", stored / "signed.hotpack"], check=True)
    check_every_entry(hotstart.Cache(), tmp_path)
