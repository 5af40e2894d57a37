import os

import pytest


@pytest.fixture(autouse=True)
def no_settings(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith("HOTSTART_"):
            monkeypatch.delenv(name)
    (tmp_path / "config.toml").touch()
    monkeypatch.setenv("HOTSTART_CONFIG", str(tmp_path / "config.toml"))
    monkeypatch.setenv("HOTSTART_DIR", str(tmp_path / "store"))
