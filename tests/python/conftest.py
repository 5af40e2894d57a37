"""Every test runs in a home of its own, with none of the caller's Hotstart settings."""

import os

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("HOTSTART_", "XDG_")):
            monkeypatch.delenv(name)
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(path))
    # An empty settings file of our own hides the machine's /etc/hotstart.toml.
    settings = tmp_path_factory.mktemp("settings") / "config.toml"
    settings.touch()
    monkeypatch.setenv("HOTSTART_CONFIG", str(settings))
    return path
