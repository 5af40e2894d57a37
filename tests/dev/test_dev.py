import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def provision(cache, pins, installer="echo installed"):
    script = f"""set -e; source scripts/install.sh
        installer() {{ mkdir -p "$tools_env"; {installer}; }}
        provision "$tools_env" "$1" installer"""
    env = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    command = ["bash", "-c", script, "-", pins]
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no command was given"),
        (["tset"], "there is no command 'tset'"),
        (["sanitize", "msan"], "there is no command 'sanitize msan'"),
        (["bench", "absent"], "there is no benchmark 'absent'"),
        (["lint", "absent.cpp"], "absent.cpp"),
    ],
)
def test_wrong_use_names_its_cause(arguments, cause, tmp_path):
    result = subprocess.run(
        [ROOT / "dev", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert cause in result.stderr


def test_an_environment_is_used_again_until_its_pins_change(tmp_path):
    installs = ["installed" in provision(tmp_path, pins).stderr for pins in ("a", "a", "b", "b")]
    assert installs == [True, False, True, False]


def test_an_installation_that_failed_halfway_is_not_trusted(tmp_path):
    provision(tmp_path, "a")
    assert provision(tmp_path, "b", installer="false; echo installed").returncode == 1
    assert "installed" in provision(tmp_path, "a").stderr
