"""The Neuron adapter and caches in Neuron's own layout, in a directory or on a Hub."""

import contextlib
import hashlib
import json
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
from fake_machine import machine as machine
from fake_neuron import Server, redirect
from fake_neuron import hub as hub
from fake_neuron import sdk as sdk

import hotstart
from hotstart import _native
from hotstart.adapters._neuron import existing
from hotstart.adapters._neuron import hub as hub_client
from hotstart.adapters.neuron import neff_cache

FLAGS = ["--target=trn1", "--x=a b"]
OLD = ("old NEFF", "old stub")
NEW = (f"a by 2.0.1+abc with {FLAGS}", None)
PUBLIC = "/aws-neuron/optimum-neuron-cache/resolve/main/"


def old_entry(flags=FLAGS, joined="--target=trn1--x=ab"):
    """The files that optimum-neuron would have stored for the graph `a`."""
    model = hashlib.sha256(f'name: "a"\n{joined}'.encode()).hexdigest()[:20]
    flag_hash = hashlib.md5(json.dumps(flags).encode()).hexdigest()[:8]
    files = {
        "model.done": "",
        "model.neff": "old NEFF",
        "wrapped_neff.hlo": "old stub",
        "model.hlo_module.pb": "0;a",
        "compile_flags.json": json.dumps(flags),
    }
    directory = f"neuronxcc-2.0.1+abc/MODULE_{model}+{flag_hash}"
    return {f"{directory}/{name}": text.encode() for name, text in files.items()}


def write(root, files):
    """Returns the entry's directory."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path.parent


def serve(server, prefix=PUBLIC):
    """Returns the path of the entry."""
    server.files |= {prefix + name: content for name, content in old_entry().items()}
    return prefix + os.path.dirname(next(iter(old_entry())))


@pytest.mark.parametrize("flags", [FLAGS, "--target=trn1 --x=a b"])
def test_an_entry_in_a_directory_is_used_and_adopted(sdk, tmp_path, flags):
    entry = write(tmp_path / "old", old_entry(flags))

    with neff_cache(tmp_path / "old"):
        assert sdk.trace("a", flags) == OLD
    shutil.rmtree(entry)
    with neff_cache(tmp_path / "old"):
        assert sdk.trace("a", flags) == OLD

    assert sdk.compiles == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.done", None),
        ("model.neff", None),
        ("model.neff", b""),
        ("model.neff", b"version https://git-lfs.github.com/spec/v1\n"),
        ("model.hlo_module.pb.lock", b""),
        ("compile_flags.json", b'["--target=trn1", "--x=a", "b"]'),
        ("compile_flags.json", b'["--tar'),
    ],
)
def test_an_unfinished_or_doubtful_entry_is_a_miss(sdk, cache, name, content):
    path = write(sdk.neuron_cache, old_entry()) / name
    path.unlink() if content is None else path.write_bytes(content)

    with neff_cache():
        assert sdk.trace("a", FLAGS) == NEW

    assert cache.stats().entries == 1


@pytest.mark.parametrize(("assumed", "used"), [(None, False), ("trn2", False), ("trn1", True)])
def test_an_entry_that_names_no_chip_needs_the_users_word(sdk, caplog, assumed, used):
    assert write(sdk.neuron_cache, old_entry([], "")).name.endswith("+d7517139")

    with neff_cache(assume_target=assumed):
        assert (sdk.trace("a", []) == OLD) == used

    assert ("assume_target='trn1'" in caplog.text) == (assumed is None)


@pytest.mark.parametrize(
    ("variable", "value", "result"),
    [
        ("NEURON_CC_FLAGS", "--auto-cast=all", NEW),
        ("NEURON_CC_FLAGS", "--x='a b' --verbose=10", OLD),
        ("HOTSTART_SALT", "mine", NEW),
        ("HOTSTART_TRUSTED_KEYS", "ed25519:" + "ab" * 32, NEW),
        ("HOTSTART_REQUIRE_HIT", "1", OLD),
        ("HOTSTART_READONLY", "1", OLD),
    ],
)
def test_variables_decide_whether_an_entry_fits(sdk, variable, value, result):
    write(sdk.neuron_cache, old_entry())
    os.environ[variable] = value

    with neff_cache():
        assert sdk.trace("a", FLAGS) == result


def test_the_fleet_waits_until_an_adopted_entry_is_uploaded(sdk, tmp_path):
    write(sdk.neuron_cache, old_entry())
    (shared := tmp_path / "shared").mkdir()
    slow = Server()
    os.environ.update(HOTSTART_REMOTE=f"{slow.url}/cache {shared.as_uri()}", HOTSTART_TIMEOUT="2m")

    try:
        with neff_cache():
            assert sdk.trace("a", FLAGS) == OLD
        assert len(list(shared.rglob("leases/*"))) == 1
        slow.takes_uploads.set()
        _native.finish_uploads()
        assert not list(shared.rglob("leases/*"))
    finally:
        slow.stop()


def test_a_miss_everywhere_is_an_error_under_require_hit(sdk):
    os.environ["HOTSTART_REQUIRE_HIT"] = "1"

    with neff_cache(), pytest.raises(hotstart.MissError):
        sdk.trace("a", FLAGS)
    assert sdk.compiles == 0


@pytest.mark.parametrize("ours", [True, False])
def test_in_the_default_directory_only_ones_own_entries_are_used(sdk, monkeypatch, caplog, ours):
    del os.environ["NEURON_COMPILE_CACHE_URL"]
    entry = write(existing._DEFAULT_DIRECTORY, old_entry())
    if not ours and os.geteuid() == 0:
        os.chown(entry / "model.neff", 1, 1)
    elif not ours:
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)

    with neff_cache():
        assert sdk.trace("a", FLAGS) == (OLD if ours else NEW)

    assert ("belongs to another user" in caplog.text) != ours


def test_libneuronxlas_own_entry_is_used_if_it_is_of_the_same_graph(sdk):
    stock = sdk.jit("transposed", ["-O1", "--target=trn2"])

    with neff_cache():
        assert sdk.jit("transposed", ["-O1", "--target=trn2"], id=3) == stock
        assert sdk.compiles == 1
        assert sdk.jit("other", ["-O1", "--target=trn2"])[0].startswith("other by")


@pytest.mark.parametrize("is_hit", [False, True])
def test_neurons_directory_gets_all_that_it_would_without_hotstart(sdk, is_hit):
    def build_and_take():
        sdk.jit("transposed", ["-O1"], wants_stub=False)
        files = (path for path in sdk.neuron_cache.rglob("*") if path.is_file())
        taken = {path: path.read_bytes() for path in files if path.name != "hotstart.copy"}
        shutil.rmtree(sdk.neuron_cache)
        return taken

    stock = build_and_take()
    with neff_cache():
        if is_hit:
            build_and_take()
        assert build_and_take() == stock

    assert (len(stock), sdk.compiles) == (5, 2)


def test_a_copy_in_neurons_directory_serves_neuron_and_no_other_key(sdk):
    with neff_cache():
        first = sdk.jit("a")
    assert (sdk.jit("a"), sdk.compiles) == (first, 1)

    os.environ["NEURON_FUSE_SOFTMAX"] = "1"
    with neff_cache():
        sdk.jit("a")

    assert sdk.compiles == 2


def test_a_directory_of_neurons_that_cannot_be_written_gives_one_warning(sdk, caplog):
    sdk.neuron_cache.touch()

    with neff_cache():
        assert sdk.jit("a") == sdk.jit("a")

    (warning,) = caplog.messages
    assert "cannot add a NEFF" in warning
    assert sdk.compiles == 1


def test_the_public_repo_is_read_once(sdk, hub):
    serve(hub)

    with neff_cache():
        assert sdk.trace("a", FLAGS) == OLD
        requests = len(hub.requests)
        assert sdk.trace("a", FLAGS) == OLD

    assert (sdk.compiles, len(hub.requests)) == (0, requests)


def test_a_miss_on_the_hub_is_one_silent_request(sdk, hub, caplog):
    with neff_cache():
        assert sdk.trace("a", FLAGS) == NEW

    assert (len(hub.requests), caplog.messages) == (1, [])


@pytest.mark.parametrize("reason", ["offline", "directory has it", "no repo was named"])
def test_the_hub_is_not_asked_without_need(sdk, hub, reason):
    if reason == "no repo was named":
        hotstart.install("torch_neuronx")
        sdk.trace("a", FLAGS)
    else:
        os.environ["HF_HUB_OFFLINE"] = "1" if reason == "offline" else "0"
        write(sdk.neuron_cache, old_entry() if reason != "offline" else {"x": b""})
        with neff_cache():
            sdk.trace("a", FLAGS)

    assert hub.requests == []


@pytest.mark.parametrize("source", ["variables", "files"])
def test_a_private_repo_gets_the_token_and_its_file_server_does_not(
    sdk, hub, home, request, source
):
    if source == "variables":
        os.environ.update(CUSTOM_CACHE_REPO="team/neffs", HF_TOKEN="hf_secret")
    else:
        saved = {"optimum_neuron_custom_cache": b"team/neffs", "token": b"hf_secret\n"}
        write(home / ".cache/huggingface", saved)
    files = Server()
    request.addfinalizer(files.stop)
    files.files["/blob"] = b"old NEFF"
    entry = serve(hub, "/team/neffs/resolve/main/")
    hub.files[f"{entry}/model.neff"] = redirect(f"{files.url}/blob", b"old NEFF")
    hub.files |= {f"{entry}/wrapped_neff.hlo": redirect("/moved"), "/moved": b"old stub"}

    hotstart.install("torch_neuronx")
    assert sdk.trace("a", FLAGS) == OLD

    assert {token for _, token in hub.requests} == {"Bearer hf_secret"}
    assert files.requests == [("/blob", None)]


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        ("model.done", lambda it: it.answer(401, {"X-Error-Code": "RepoNotFound"}), "HF_TOKEN"),
        ("model.done", lambda it: it.answer(429), "HTTP 429"),
        ("model.done", lambda it: it.wfile.write(b"nonsense\r\n"), "RemoteProtocolError"),
        (
            "model.neff",
            lambda it: it.answer(200, {"Content-Length": 9}, b"cut"),
            "complete",
        ),
        ("model.neff", redirect("/other", b"old NEFF"), "checksum"),
        ("model.neff", lambda it: it.answer(302, {"Location": it.path}), "TooManyRedirects"),
        ("model.neff", redirect("file:model.neff"), "Invalid URL"),
        ("wrapped_neff.hlo", lambda it: it.answer(500), "HTTP 500"),
    ],
)
def test_a_fault_of_the_hub_is_a_miss_and_it_is_then_left_alone(
    sdk, hub, caplog, name, answer, cause
):
    entry = serve(hub)
    hub.files |= {f"{entry}/{name}": answer, "/other": b"another NEFF"}

    with neff_cache():
        assert sdk.trace("a", FLAGS) == NEW
        requests = len(hub.requests)
        sdk.trace("b", FLAGS)

    (warning,) = caplog.messages
    assert cause in warning
    assert len(hub.requests) == requests


def test_a_hub_that_never_answers_is_a_miss(sdk, hub, monkeypatch, caplog):
    over = threading.Event()
    hub.files[f"{serve(hub)}/model.done"] = lambda _: over.wait(60)
    monkeypatch.setattr(hub_client, "_TIMEOUT_SECONDS", 0.05)

    with neff_cache():
        assert sdk.trace("a", FLAGS) == NEW

    over.set()
    assert "timed out" in caplog.text


def test_a_hub_that_refuses_connections_is_a_miss(sdk, hub, cache, caplog):
    hub.stop()

    with neff_cache():
        assert sdk.trace("a", FLAGS) == NEW

    assert "refused" in caplog.text
    assert cache.stats().entries == 1


def test_no_token_is_sent_if_it_may_not_be_implicit(sdk, hub):
    os.environ.update(HF_TOKEN="hf_secret", HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
    serve(hub)

    with neff_cache():
        assert sdk.trace("a", FLAGS) == OLD

    assert {token for _, token in hub.requests} == {None}


def test_a_hub_that_trickles_is_a_miss(sdk, hub, caplog, monkeypatch):
    def trickle(handler):
        with contextlib.suppress(OSError):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000000\r\n\r\n")
            while not over.wait(0.01):
                handler.wfile.write(b"x")

    over = threading.Event()
    monkeypatch.setattr(hub_client, "_DEADLINE_SECONDS", 0.5)
    hub.files[f"{serve(hub)}/model.done"] = trickle

    with neff_cache():
        assert sdk.trace("a", FLAGS) == NEW

    over.set()
    assert "had not arrived after 0.5 s" in caplog.text


def test_nothing_is_left_in_the_hubs_own_directory(sdk, hub, tmp_path):
    os.environ["HF_HOME"] = str(tmp_path / "hf")
    serve(hub)

    with neff_cache():
        assert sdk.trace("a", FLAGS) == OLD

    assert not (tmp_path / "hf").exists()


def test_without_huggingface_hub_there_is_one_warning(sdk, hub, caplog):
    sys.modules["huggingface_hub"] = None
    serve(hub)

    with neff_cache():
        assert sdk.trace("a", FLAGS) == NEW
        sdk.trace("b", FLAGS)

    (warning,) = caplog.messages
    assert "pip install 'hotstart[hub]'" in warning
    assert hub.requests == []


def test_a_malformed_token_is_neither_sent_nor_shown(sdk, hub, caplog):
    os.environ["HF_TOKEN"] = "hf_secret\nX-More: 1"

    with neff_cache():
        assert sdk.trace("a", FLAGS) == NEW

    assert hub.requests == []
    assert "HF_TOKEN" in caplog.text
    assert "secret" not in caplog.text
