"""What docs/reference/format.md lets a later release add. These entries are written from it."""

import ctypes
import hashlib
import os
import struct
import subprocess
from pathlib import Path

import pytest
from stored import FORMAT_1

from hotstart import Cache, Key

XXH3_128 = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
XXH3_128.restype = type("Sum", (ctypes.Structure,), {"_fields_": [("halves", ctypes.c_uint64 * 2)]})


def checksum(data):
    return bytes(XXH3_128(data, ctypes.c_size_t(len(data))))


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def string(data):
    return number(len(data)) + data


def store(*, fields=b"", version=1, codec=0, after_members=b"", sections=b""):
    """Writes an entry of the name `k`, whose member `out` is `code`."""
    record, body = b"hotstart key 1\n" + string(b"k") + fields, b"code"
    digest = hashlib.sha256(record)
    members = number(1) + string(b"out") + number(0o644) + number(0) + number(len(body))
    sections += number(1) + string(record) + number(2) + string(members + after_members)
    head = struct.pack("<IIQQ", version, codec, 512, len(body)) + checksum(body) + digest.digest()
    head = (head + struct.pack("<QQ", 10**9, 0) + sections).ljust(512 - 24, b"\0")
    path = Path(os.environ["HOTSTART_DIR"], "v1", digest.hexdigest()[:2], digest.hexdigest())
    path.parent.mkdir(parents=True)
    path.write_bytes(b"HOTSTART" + checksum(head) + head + body)


@pytest.mark.parametrize(
    "addition", [{}, {"sections": number(300) + string(b"new")}, {"after_members": b"new"}]
)
def test_what_a_reader_may_ignore_leaves_an_entry_a_hit(addition):
    store(**addition)
    assert Cache().get(Key("k")) == {"out": b"code"}
    subprocess.run(["hotstart", "verify"], check=True)


@pytest.mark.parametrize("change", [{"version": 2}, {"codec": 1}])
def test_what_a_reader_must_understand_makes_an_entry_a_miss(change):
    store(**change)
    assert Cache().get(Key("k")) is None


def test_the_salt_is_a_text_field_without_a_name():
    store(fields=string(b"") + b"s" + string(b"pepper"))
    assert Cache(salt="pepper").get(Key("k")) == {"out": b"code"}


def test_a_pack_with_unknown_flags_opens(tmp_path):
    pack = bytearray((FORMAT_1 / "plain.hotpack").read_bytes())
    pack[31] |= 0x80
    pack[8:24] = checksum(bytes(pack[24:64]))
    (tmp_path / "later.hotpack").write_bytes(pack)
    assert Cache(remote=str(tmp_path / "later.hotpack")).get(Key("empty")) == {}


@pytest.mark.parametrize("command", [["gc"], ["clear"], ["verify", "--repair"]])
def test_no_command_removes_the_files_of_a_later_release(command):
    store()
    names = [f"v2/ab/{'ab' * 32}", f"v1/ab/{'ab' * 32}.new", "v1/new"]
    paths = [Path(os.environ["HOTSTART_DIR"], name) for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("new")
        os.utime(path, (0, 0))
    subprocess.run(["hotstart", *command], check=True, env={**os.environ, "HOTSTART_MAX_SIZE": "1"})
    assert [path.read_text() for path in paths] == ["new"] * 3
