"""The stand-in for the Neuron SDK, and a Hub on the loopback interface."""

import hashlib
import http.server
import importlib
import os
import sys
import threading
import urllib.parse
from pathlib import Path

import pytest

from hotstart.adapters._neuron import existing
from hotstart.adapters._neuron import hub as hub_client

STAND_IN = Path(__file__).with_name("neuron_stand_in")
_PACKAGES = ("model_builder", "torch_neuronx", "libneuronxla", "neuronxcc")


class Sdk:
    def __init__(self, directory):
        self.log = directory / "compiles"
        self.neuron_cache = directory / "neuron-cache"
        self.log.touch()

    def load(self):
        return importlib.import_module("model_builder")

    def __getattr__(self, name):
        return getattr(self.load(), name)

    def compilers(self):
        """The id of the process behind each run of the compiler."""
        return [int(line) for line in self.log.read_text().split()]

    @property
    def compiles(self):
        return len(self.compilers())


@pytest.fixture
def sdk(machine, tmp_path, cache_dir, monkeypatch):
    made = Sdk(tmp_path)
    monkeypatch.syspath_prepend(STAND_IN)
    monkeypatch.setattr(existing, "_DEFAULT_DIRECTORY", str(tmp_path / "default-neuron-cache"))
    monkeypatch.setattr(existing, "_warned", set())
    monkeypatch.setattr(hub_client, "_paused_until", {})
    os.environ.update(
        HOTSTART_DIR=str(cache_dir),
        NEURON_COMPILE_CACHE_URL=str(made.neuron_cache),
        STAND_IN_LOG=str(made.log),
        STAND_IN_CHIP="trn1",
        HF_HUB_OFFLINE="1",
    )
    yield made
    for name in list(sys.modules):
        if name.partition(".")[0] in _PACKAGES:
            del sys.modules[name]


class Server(http.server.ThreadingHTTPServer):
    """Serves `files`. A value is the content, or a function that answers the request itself."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.requests = []
        self.takes_uploads = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def stop(self):
        self.takes_uploads.set()
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = urllib.parse.unquote(self.path)
        self.server.requests.append((path, self.headers["Authorization"]))
        found = self.server.files.get(path)
        if found is None:
            self.answer(404, {"X-Error-Code": "EntryNotFound"})
        elif callable(found):
            found(self)
        else:
            self.answer(200, body=found)

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.takes_uploads.wait()
        self.answer(201)

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def redirect(location, content=None):
    """As the Hub answers for a large file, whose digest it gives."""
    headers = {"Location": location}
    if content is not None:
        headers["X-Linked-Etag"] = f'"{hashlib.sha256(content).hexdigest()}"'
    return lambda request: request.answer(302, headers)


@pytest.fixture
def hub(sdk):
    server = Server()
    os.environ["HF_ENDPOINT"] = server.url
    del os.environ["HF_HUB_OFFLINE"]
    _forget_huggingface_hub()
    yield server
    server.stop()
    _forget_huggingface_hub()


def _forget_huggingface_hub():
    """It reads its variables as it is imported."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "huggingface_hub"]:
        del sys.modules[name]
