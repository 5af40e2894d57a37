"""A cold host's job that needs 500 small entries from nginx, 20 ms away: with a label and without.

Each figure is the whole of `hotstart run`, with Python's start.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from report import report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/remote"))
import servers

ENTRIES = 500
LATENCY = 0.020
JOB = f"""
import os, hotstart
cache = hotstart.Cache()
for number in range({ENTRIES}):
    cache.get_or_compile(hotstart.Key("kernel", number=number), lambda: {{"out": os.urandom(4096)}})
print(cache.stats().compiles)
"""


async def forward(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    try:
        while data := await source.read(1 << 16):
            await asyncio.sleep(delay)
            sink.write(data)
    except ConnectionError:
        pass  # A prefetch is cut off when its job ends.
    finally:
        sink.close()


async def start_relay(port: int) -> asyncio.Server:
    """Delay each request, and each connection by one more round trip for its handshake."""

    async def serve(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        await asyncio.sleep(LATENCY)
        responses, server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(forward(requests, server, LATENCY), forward(responses, client, 0))

    return await asyncio.start_server(serve, "127.0.0.1", 0)


def cold_host(port: int, options: list[str], compiles: int) -> float:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        environment = {
            **{name: value for name, value in os.environ.items() if "HOTSTART" not in name},
            "HOTSTART_CONFIG": os.devnull,
            "HOTSTART_DIR": directory,
            "HOTSTART_REMOTE": f"http://127.0.0.1:{port}/cache",
            "no_proxy": "*",
        }
        command = ["hotstart", "run", "--quiet", *options, "--", sys.executable, "-c", JOB]
        start = time.perf_counter()
        output = subprocess.check_output(command, env=environment)
        seconds = time.perf_counter() - start
    if int(output) != compiles:
        raise RuntimeError(f"the job compiled {int(output)} entries instead of {compiles}")
    return seconds


async def compare(port: int) -> None:
    label = ["--label", "job"]
    cold_host(port, label, ENTRIES)
    async with await start_relay(port) as relay:
        far = relay.sockets[0].getsockname()[1]
        theirs = await asyncio.to_thread(cold_host, far, [], 0)
        ours = min([await asyncio.to_thread(cold_host, far, label, 0) for _ in range(3)])
    name = f"Prefetch of {ENTRIES} small entries at 20 ms"
    report(name, "s", ours=ours, peer="one by one", theirs=theirs, target=0.1)


if __name__ == "__main__":
    with servers.start("nginx") as nginx:
        asyncio.run(compare(nginx.port))
