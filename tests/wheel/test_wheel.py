"""The wheel of `./dev wheel`, which TEST_WHEEL names, needs only glibc 2.28 of a machine."""

import os
import re
import runpy
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "python_package"))

from installing import CHECKOUT, USE_THE_CACHE, install, run

WHEEL = Path(os.environ["TEST_WHEEL"])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("environment")
    venv.create(prefix, symlinks=True)
    install(prefix, WHEEL)
    return prefix


def test_it_is_under_15_mb():
    assert WHEEL.stat().st_size < 15e6


def test_it_looks_for_nothing_where_it_was_built():
    with zipfile.ZipFile(WHEEL) as wheel:
        assert [name for name in wheel.namelist() if b"/hotstart-dev/" in wheel.read(name)] == []


def test_it_needs_only_glibc_2_28_and_the_unwinder(prefix):
    files = (path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink())
    binaries = [p for p in files if p.read_bytes()[:5] == b"\x7fELF\x02"]
    assert len([each for each in binaries if each.name.startswith("_native")]) == 4
    system = {"libc", "libm", "libdl", "libpthread", "libresolv", "librt", "libz"}
    for binary in binaries:
        symbols = run("readelf", "--wide", "--version-info", binary)
        assert all(int(minor) <= 28 for minor in re.findall(r"GLIBC_2\.(\d+)", symbols)), binary
        for line in run("ldd", binary).splitlines():
            name, _, found = line.strip().partition(" => ")
            if found and name.split(".so")[0] not in {*system, "libgcc_s", "libstdc++"}:
                assert found.startswith(str(prefix)), f"{binary} needs {line}"


def test_it_verifies_tls_with_its_own_libraries(prefix, tmp_path):
    (module,) = prefix.glob("lib/*/site-packages/hotstart/_bin/libhotstart-net-*.so")
    for name in ("libcurl", "libssl", "libcrypto"):
        (line,) = (line for line in run("ldd", module).splitlines() if name in line.split()[0])
        assert str(prefix) in line

    def host(name, *command, **variables):
        variables |= {"HOTSTART_REMOTE": server.url, "HOTSTART_DIR": str(tmp_path / name)}
        options = {"cwd": tmp_path, "capture_output": True, "text": True, "check": True}
        return subprocess.run(command, env={"PATH": os.defpath, **variables}, **options)

    python = [prefix / "bin/python", "-c", USE_THE_CACHE]
    command = [prefix / "bin/hotstart", "exec", "--output", "out", "--", "touch", "out"]
    with runpy.run_path(str(CHECKOUT / "tests/remote/servers.py"))["start"]("nginx_tls") as server:
        trust = {"SSL_CERT_FILE": server.environment["SSL_CERT_FILE"]}
        assert host("a", *python, **trust).stdout == "made 1\n"
        assert host("b", *python, **trust).stdout == "made 0\n"
        assert host("c", *command, **trust).stderr == ""

        # The system's certificates are read, and do not vouch for this server.
        distrustful = host("d", *python)
        assert distrustful.stdout == "made 1\n"
        assert "SSL certificate" in distrustful.stderr
        assert "SSL certificate" in host("e", *command).stderr


def test_it_carries_the_licences_of_the_libraries_in_it(prefix):
    (licences,) = prefix.glob("lib/*/site-packages/hotstart-*.dist-info/licenses")
    assert "libcurl 8." in (licences / "libcurl/ORIGIN.txt").read_text()
    assert "Apache License" in (licences / "openssl/LICENSE.txt").read_text()
    assert "Copyright" in (licences / "nanobind.txt").read_text()
