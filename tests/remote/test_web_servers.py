"""Whole processes on nginx and S3."""

import os
import subprocess
import sys

import pytest
import servers

COMPILE_ONCE = """
import hotstart
cache = hotstart.Cache()
entry = cache.get_or_compile(hotstart.Key("shared"), lambda: {"a": b"made" * 100_000})
print(bytes(entry["a"]) == b"made" * 100_000, cache.stats().compiles)
"""


def host(directory, server, code, **variables):
    variables = {**server.environment, "HOTSTART_REMOTE": server.url, **variables}
    environment = {**os.environ, "HOTSTART_DIR": str(directory), **variables}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("kind", ["nginx_tls", "minio"])
def test_a_second_host_compiles_nothing(kind, tmp_path):
    with servers.start(kind) as server:
        first, second = (host(tmp_path / name, server, COMPILE_ONCE) for name in "ab")
    assert (first.stdout, first.stderr) == ("True 1\n", "")
    assert (second.stdout, second.stderr) == ("True 0\n", "")


def test_a_new_host_is_told_why_it_misses_on_a_server_that_cannot_list(tmp_path):
    call = "import hotstart as h; h.Cache().get_or_compile(h.Key('matmul', flags=['{}']), dict)"
    with servers.start("nginx") as server:
        host(tmp_path / "a", server, call.format("-O2")).check_returncode()
        refused = host(tmp_path / "b", server, call.format("-O3"), HOTSTART_REQUIRE_HIT="1")
    assert "\n  flags: concealed(1e374fd7) -> -O3\n" in refused.stderr


# Python's ssl module starts OpenSSL first, which then cleans itself up at exit.
EXIT_IN_MID_TRANSFER = """
import ssl, threading, hotstart
ssl.create_default_context()
busy = threading.Barrier(5)
def look():
    for turn in range(10**9):
        hotstart.Cache().get(hotstart.Key("absent", turn=turn))
        if turn == 0:
            busy.wait()
for _ in range(4):
    threading.Thread(target=look, daemon=True).start()
busy.wait()
"""


def test_a_process_exits_cleanly_while_threads_are_in_tls(tmp_path):
    with servers.start("nginx_tls") as server:
        for _ in range(6):
            ended = host(tmp_path, server, EXIT_IN_MID_TRANSFER)
            assert ended.returncode == 0, ended.stderr
