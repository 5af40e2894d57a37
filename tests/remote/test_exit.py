"""However a Python process ends, its uploads arrive or are given up in time."""

import http.server
import os
import signal
import socket
import subprocess
import sys
import threading

import pytest
import servers

import hotstart

WORKER = """
import signal, socket, sys, time
import hotstart

method, opened, ending, port = sys.argv[1:]
assert "hotstart._workers" not in sys.modules
cache = hotstart.Cache() if opened == "on import" else None
assert "multiprocessing" not in sys.modules or __name__ != "__main__"


def compile():
    # So that the upload is still under way when the worker ends.
    with socket.create_connection(("127.0.0.1", port)) as server:
        server.sendall(b"CLIENT PAUSE 300 WRITE\\r\\n")
        assert server.recv(9) == b"+OK\\r\\n"
    return {"out": b"code"}


def work(done):
    global cache
    if ending == "handles SIGTERM":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
    cache = cache or hotstart.Cache()
    cache.get_or_compile(hotstart.Key("kernel"), compile)
    done.release()
    while ending != "returns":
        time.sleep(0.05)


if __name__ == "__main__":
    import multiprocessing

    context = multiprocessing.get_context(method)
    done = context.Semaphore(0)
    worker = context.Process(target=work, args=[done])
    worker.start()
    assert done.acquire(timeout=120)
    if ending != "returns":
        worker.terminate()
    worker.join()
    print(worker.exitcode)
"""


def python(tmp_path, source, *arguments, **settings):
    (tmp_path / "program.py").write_text(source)
    variables = {f"HOTSTART_{name.upper()}": value for name, value in settings.items()}
    done = subprocess.run(
        [sys.executable, tmp_path / "program.py", *map(str, arguments)],
        env={**os.environ, "HOTSTART_DIR": str(tmp_path / "host"), **variables},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    ("method", "opened", "ending", "status"),
    [
        ("fork", "on import", "returns", 0),
        ("fork", "in the worker", "returns", 0),
        ("fork", "on import", "is terminated", -signal.SIGTERM),
        ("fork", "in the worker", "handles SIGTERM", 7),
        ("forkserver", "on import", "returns", 0),
        ("spawn", "on import", "is terminated", -signal.SIGTERM),
    ],
)
def test_a_worker_finishes_its_upload_and_frees_its_lease(tmp_path, method, opened, ending, status):
    key = hotstart.Key("kernel")
    with servers.start("redis") as server:
        done = python(
            tmp_path, WORKER, method, opened, ending, server.port, remote=server.url, timeout="60s"
        )

        assert (int(done.stdout), done.stderr) == (status, "")
        assert servers.ask_redis(server.process, "KEYS", "*:lease").strip() == ""
        other_host = hotstart.Cache(dir=tmp_path / "other", remote=server.url, timeout=60)
        assert other_host.get(key).text("out") == "code"


def test_a_process_that_is_no_worker_keeps_its_signals(tmp_path):
    source = """if True:
        import multiprocessing.util, signal, hotstart
        # A job in a shell's background starts with it ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        hotstart.Cache()
        print(open("/proc/self/status").read().split("SigCgt:")[1].split()[0])"""

    caught = int(python(tmp_path, source, remote=f"file://{tmp_path}/share").stdout, 16)

    assert caught & (1 << signal.SIGINT - 1)
    assert not caught & (1 << signal.SIGTERM - 1)


@pytest.mark.parametrize("scheme", ["redis", "rediss", "http"])
@pytest.mark.parametrize(
    "patience", [{"timeout": "0.1s", "lease": "1h"}, {"timeout": "1h", "lease": "0.1s"}]
)
def test_exit_does_not_hang_on_a_server_that_never_answers(tmp_path, scheme, patience):
    source = """if True:
        import hotstart
        cache = hotstart.Cache()
        for number in range(200):
            cache.put(hotstart.Key("kernel", number=number), {"out": b"code"})
        print("done")"""

    with socket.create_server(("127.0.0.1", 0)) as silent:
        remote = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"
        assert python(tmp_path, source, remote=remote, **patience).stdout == "done\n"


@pytest.mark.parametrize(("fate", "warning"), [("refused", "403"), ("abandoned", "unfinished")])
def test_a_last_upload_that_fails_is_one_warning_and_the_next_run_sends_it(tmp_path, fate, warning):
    source = """if True:
        import atexit, sys, urllib.request, hotstart
        cache = hotstart.Cache()
        cache.get_or_compile(hotstart.Key("kernel"), lambda: {"out": b"code"})
        atexit.register(urllib.request.urlopen, sys.argv[1] + "/exiting")
        print(cache.stats().compiles)"""
    exiting, mended, stored = threading.Event(), threading.Event(), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, status):
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def do_GET(self):
            self.answer(200 if self.path == "/exiting" else 404)
            if self.path == "/exiting":
                exiting.set()

        def do_HEAD(self):
            self.answer(404)

        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if mended.is_set():
                stored.append(self.path)
                self.answer(201)
            elif fate == "refused":
                exiting.wait(120)
                self.answer(403)
            else:
                mended.wait(120)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        lease = "0.1s" if fate == "abandoned" else "60s"
        first = python(tmp_path, source, url, remote=url, timeout="60s", lease=lease)
        mended.set()
        second = python(tmp_path, source, url, remote=url, timeout="60s")
        server.shutdown()

    assert len(first.stderr.splitlines()) == 1
    assert warning in first.stderr
    assert (second.stdout, second.stderr) == ("0\n", "")
    assert stored[0].endswith(hotstart.Key("kernel").digest.hex())
