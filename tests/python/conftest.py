"""Every test runs in a home of its own, with none of the caller's Hotstart settings."""

import importlib
import itertools
import os
import subprocess
import sys
import textwrap

import pytest

import hotstart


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


@pytest.fixture
def cache_dir(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def cache(cache_dir):
    return hotstart.Cache(dir=cache_dir)


@pytest.fixture
def start_python(cache_dir):
    """Starts a program in a new interpreter, whose default cache is `cache_dir`."""
    started = []

    def start(code, *options):
        environment = {**os.environ, "HOTSTART_DIR": str(cache_dir)}
        environment["PYTHONPATH"] = os.path.dirname(hotstart.__path__[0])
        command = [sys.executable, *options, "-c", textwrap.dedent(code)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(subprocess.Popen(command, env=environment, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run_python(start_python):
    """Runs a program that must succeed with nothing on stderr, and returns its output."""

    def run(code, *options):
        process = start_python(code, *options)
        output, errors = process.communicate(timeout=120)
        assert (process.returncode, errors) == (0, "")
        return output

    return run


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports `app` from a new directory with these modules. Those under `site` are installed."""
    directories = (tmp_path / str(n) for n in itertools.count())
    monkeypatch.setattr(sys, "path", list(sys.path))

    def forget():
        for name in [n for n in sys.modules if n.partition(".")[0] in ("app", "helper", "lib")]:
            del sys.modules[name]

    def load(app, helper="", site=None):
        forget()
        root = next(directories)
        files = {"app.py": app, "helper/__init__.py": "", "helper/part.py": helper}
        files |= {f"site-packages/{name}": text for name, text in (site or {}).items()}
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(textwrap.dedent(text))
        sys.path[:0] = [str(root), str(root / "site-packages")]
        return importlib.import_module("app")

    yield load
    forget()
