"""Each way to install gives the package and the native command, outside the checkout.

The builds use the build requirements of the Python that runs the tests, so nothing is downloaded.
TEST_WHEEL names the wheel to test; without it, one is built.
"""

import os
import shutil
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest
from installing import BUILD, CHECKOUT, OFFLINE, PIP, USE_THE_CACHE, build_environment, install, run


@pytest.fixture
def prefix(tmp_path):
    """An empty virtual environment."""
    venv.create(tmp_path / "an environment", symlinks=True)
    return tmp_path / "an environment"


@pytest.fixture
def as_user(tmp_path):
    """Runs a command in a new home, with none of this process's environment."""
    home = tmp_path / "home"
    home.mkdir()
    return lambda *command: run(*command, cwd=home, env={"HOME": str(home), "PATH": os.defpath})


def check_installation(prefix, as_user):
    python, command = prefix / "bin/python", prefix / "bin/hotstart"
    where, version = as_user(
        python, "-c", "import hotstart; print(hotstart.__file__); print(hotstart.__version__)"
    ).splitlines()
    assert Path(where).resolve().is_relative_to(prefix)
    assert (Path(where).parent / "py.typed").exists()
    assert (Path(where).parent / "_native.pyi").exists()
    assert as_user(python, "-c", USE_THE_CACHE) == "made 1\n"
    assert as_user(python, "-c", USE_THE_CACHE) == "made 0\n"

    assert command.read_bytes().startswith(b"\x7fELF")
    assert version in as_user(command, "--version")


def test_pip_installs_from_the_checkout(prefix, as_user):
    install(prefix, *BUILD, ".", cwd=CHECKOUT, env=build_environment(CHECKOUT))
    check_installation(prefix, as_user)


def test_pip_installs_from_git(prefix, as_user, tmp_path):
    clones = tmp_path / "clones"
    clones.mkdir()
    environment = {**build_environment(clones), "TMPDIR": str(clones)}
    install(prefix, *BUILD, f"git+{CHECKOUT.as_uri()}", env=environment)
    check_installation(prefix, as_user)


def test_pip_installs_nothing_without_a_library_and_says_what_to_install(tmp_path):
    hidden = os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path)}
    command = [*PIP, "wheel", *OFFLINE, BUILD[0], "-w", tmp_path, CHECKOUT]
    done = subprocess.run(command, env=hidden, capture_output=True, text=True)
    assert done.returncode != 0
    assert "this machine lacks libcrypto, libxxhash" in done.stderr
    assert "sudo apt-get install g++ pkg-config libssl-dev" in done.stderr


def test_the_wheel_caches_the_compilers_of_a_job(wheel, as_user, tmp_path):
    prefix = tmp_path / "plain"  # LD_PRELOAD cannot hold a space.
    venv.create(prefix, symlinks=True)
    install(prefix, wheel)
    (tmp_path / "home/k.c").write_text("int n;")
    job = "import hotstart, os; hotstart.install(); os.system('gcc -c k.c')"
    as_user(prefix / "bin/python", "-c", job)
    summary = as_user("sh", "-c", f"{prefix}/bin/hotstart run -- gcc -c k.c 2>&1")
    assert summary.startswith("hotstart: 1 hit, 0 compiles")


def test_the_wheel_installs(wheel, prefix, as_user):
    install(prefix, wheel)
    check_installation(prefix, as_user)


def test_the_wheel_holds_only_the_package_its_libraries_and_the_command(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    names.remove("hotstart.pth")
    assert all(name.startswith(("hotstart/", "hotstart.libs/", "hotstart-")) for name in names)
    assert not [name for name in names if name.endswith((".hpp", ".cpp", ".cmake", ".pyc"))]


def test_the_command_works_through_a_link_and_from_a_target_directory(wheel, tmp_path, as_user):
    run(*PIP, "install", *OFFLINE, "--target", tmp_path / "target", wheel)
    (tmp_path / "link").symlink_to(tmp_path / "target/bin/hotstart")
    assert as_user(tmp_path / "link", "--version").startswith("hotstart")


def test_a_copy_of_the_command_says_why_it_cannot_run(wheel, prefix, tmp_path):
    install(prefix, wheel)
    copy = shutil.copy(prefix / "bin/hotstart", tmp_path)
    result = subprocess.run([copy, "--version"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "Link to this command rather than copying it" in result.stderr
