"""A large entry from each kind of server beside curl, and a server that never answers."""

import os
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/remote"))

import servers
from report import best_of, report

import hotstart

SIZE = 64 << 20
KEY = hotstart.Key("weights")
ROUNDS = 7


def fetch(server, directory):
    """Milliseconds for a new host to have the entry verified and on its disk."""
    cache = hotstart.Cache(dir=directory, remote=server.url)
    started = time.perf_counter()
    entry = cache.get(KEY)
    elapsed = time.perf_counter() - started
    assert len(entry["blob"]) == SIZE
    assert cache.stats().bytes > SIZE
    del cache, entry
    shutil.rmtree(directory)
    return elapsed * 1e3


def download(arguments, file):
    """curl's own figure, which leaves out the start of its process."""
    options = ["--silent", "--fail", "--noproxy", "*", "--write-out", "%{time_total}"]
    seconds = servers.run("curl", *options, "--output", file, *arguments)
    assert file.stat().st_size > SIZE
    file.unlink()
    return float(seconds) * 1e3


def curl_arguments(server):
    name = f"cache/v1/{KEY.hex()[:2]}/{KEY.hex()}"
    if server.url.startswith("http:"):
        return [f"http://127.0.0.1:{server.port}/{name}"]
    return [
        *["--aws-sigv4", "aws:amz:us-east-1:s3"],
        *["--user", f"{servers.ACCESS_KEY}:{servers.SECRET_KEY}"],
        *["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"],
        f"http://127.0.0.1:{server.port}/bucket/{name}",
    ]


def compare_fetch(name, server, peer, peer_server, root):
    ours, theirs = best_of(
        ROUNDS,
        lambda: fetch(server, root / "host"),
        lambda: download(curl_arguments(peer_server), root / "download"),
    )
    # curl cannot read from Redis.
    target = 1.5 if server is peer_server else None
    what = f"Fetch, verify and store 64 MiB from {name}"
    report(what, "ms", ours=ours, peer=peer, theirs=theirs, target=target)


def large_entry(root):
    with (
        servers.start("nginx") as nginx,
        servers.start("minio") as minio,
        servers.start("redis") as redis,
    ):
        os.environ.update(minio.environment)
        remotes = [nginx.url, minio.url, redis.url]
        hotstart.Cache(dir=root / "first", remote=remotes).put(KEY, {"blob": os.urandom(SIZE)})
        compare_fetch("nginx", nginx, "curl to a file", nginx, root)
        compare_fetch("MinIO", minio, "curl to a file", minio, root)
        compare_fetch("Redis", redis, "curl to a file, from nginx", nginx, root)


def silent_server(root):
    timeout = 2.0
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        urls = {"Redis": "redis://", "S3": "s3://bucket?endpoint=http://", "HTTP": "http://"}
        for name, start in urls.items():
            started = time.perf_counter()
            cache = hotstart.Cache(
                dir=root / name, remote=start + address, timeout=timeout, log="error"
            )
            for number in range(200):
                cache.get_or_compile(hotstart.Key("kernel", number=number), lambda: {"out": b"x"})
            del cache
            elapsed = time.perf_counter() - started
            what = f"200 keys and closing, while {name} never answers"
            report(what, "s", ours=elapsed, peer="one timeout", theirs=timeout, target=2.0)


def main():
    for name in list(os.environ):
        if name.startswith(("AWS_", "HOTSTART_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # Every server is on this machine.
    with tempfile.TemporaryDirectory() as root:
        large_entry(Path(root))
        silent_server(Path(root))


if __name__ == "__main__":
    main()
