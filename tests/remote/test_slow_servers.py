"""A server that is never silent and never done holds up no job."""

import contextlib
import os
import signal
import socketserver
import subprocess
import sys
import threading

import pytest

LOOKUP = """
import signal, sys, hotstart
signal.signal(signal.SIGINT, signal.default_int_handler)
cache, key = hotstart.Cache(), hotstart.Key("kernel")
try:
    if sys.argv[1] == "get":
        cache.get(key)
    print(cache.get_or_compile(key, lambda: {"out": b"compiled"}).text("out"))
except KeyboardInterrupt:
    print("interrupted")
"""

BODY = b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n"
# A remote, and what its server says before it goes on byte by byte.
SERVERS = {
    "http body": ("http://{}", BODY),
    "http header": ("http://{}", b"HTTP/1.1 200 OK\r\nX-Slow: "),
    "redis rest": ("redis://{}", b"*2\r\n$100000\r\n"),
    "redis value": ("redis://{}", b"*2\r\n$0\r\n\r\n$100000\r\n"),
    "s3": ("s3://bucket?endpoint=http://{}", BODY),
    "hub": ("hf://owner/repo", BODY),
}


@contextlib.contextmanager
def lookup(tmp_path, kind, call, timeout):
    """Yields the process that asks such a server, once it has asked."""
    remote, start = SERVERS[kind]
    asked, over = threading.Event(), threading.Event()

    class Trickle(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.request.recv(65536)
                self.request.sendall(start)
                asked.set()
                while not over.wait(0.05):
                    self.request.sendall(b"x")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"127.0.0.1:{server.server_address[1]}"
        variables = {
            "HOTSTART_DIR": str(tmp_path),
            "HOTSTART_REMOTE": remote.format(address),
            "HOTSTART_TIMEOUT": timeout,
            "HF_ENDPOINT": f"http://{address}",
            "HF_TOKEN": "token",
            "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }
        process = subprocess.Popen(
            [sys.executable, "-c", LOOKUP, call],
            env={**os.environ, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            assert asked.wait(120)
            yield process
        finally:
            process.kill()
            over.set()
            server.shutdown()


@pytest.mark.parametrize("kind", SERVERS)
def test_a_trickle_is_a_miss_and_one_warning(tmp_path, kind):
    with lookup(tmp_path, kind, "claim", "0.5s") as process:
        output, warnings = process.communicate(timeout=120)

    assert output == "compiled\n"
    assert len(warnings.splitlines()) == 1
    assert "less than a kibibyte" in warnings or "500 ms" in warnings


@pytest.mark.parametrize("call", ["get", "claim"])
@pytest.mark.parametrize("kind", ["http header", "redis rest", "s3", "hub"])
def test_ctrl_c_ends_a_lookup(tmp_path, kind, call):
    with lookup(tmp_path, kind, call, "1h") as process:
        process.send_signal(signal.SIGINT)

        assert process.communicate(timeout=120) == ("interrupted\n", "")
