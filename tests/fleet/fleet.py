"""Hosts that run job.py under `hotstart run`, each with a directory and process ids of its own."""

import contextlib
import dataclasses
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Sequence
from pathlib import Path

import servers
from network import Node
from reports import JOB, Report, reports_in

PATIENCE = 600
# Those that Hotstart sends. The server counts what its scripts call too.
REDIS_COMMANDS = {"eval", "exists", "hget", "hmget", "subscribe", "unsubscribe"}


def requests_to(server: servers.Server) -> int:
    """Since its last start."""
    if server.url.startswith("redis"):
        lines = servers.ask_redis(server.process, "INFO", "commandstats").split()
        rows = [line.removeprefix("cmdstat_").partition(":calls=") for line in lines]
        return sum(int(rest.split(",")[0]) for name, _, rest in rows if name in REDIS_COMMANDS)
    address = f"http://127.0.0.1:{server.port}/minio/metrics/v3/api/requests"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
        lines = answer.read().decode().splitlines()
    totals = [line for line in lines if line.startswith("minio_api_requests_total")]
    return round(sum(float(line.split()[-1]) for line in totals))


def bytes_so_far() -> int:
    """In this network namespace, both ways and with all headers."""
    total = 0
    for line in Path("/proc/net/dev").read_text().splitlines()[2:]:
        name, _, rest = line.partition(":")
        received, sent = map(int, rest.split()[:9:8])
        total += received if name.strip() == "lo" else received + sent
    return total


@dataclasses.dataclass
class Host:
    node: Node | None
    directory: Path
    process: subprocess.Popen[bytes]

    def printed(self, stream: str) -> str:
        return (self.directory / stream).read_text()


class Fleet(contextlib.ExitStack):
    """A host whose node is None shares this process's network."""

    def __init__(
        self,
        nodes: Sequence[Node | None],
        variables: dict[str, str],
        *arguments: str,
        wrapper: Sequence[str] = ("hotstart", "run", "--"),
    ) -> None:
        super().__init__()
        # In memory, since each real host would have a disk to itself.
        root = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        gate, self._opener = os.pipe()
        job = [*wrapper, sys.executable, str(JOB), *arguments]
        self.hosts = [
            self._start(node, root / str(n), variables, job, gate) for n, node in enumerate(nodes)
        ]
        os.close(gate)

    def _start(
        self,
        node: Node | None,
        directory: Path,
        variables: dict[str, str],
        job: list[str],
        gate: int,
    ) -> Host:
        directory.mkdir()
        command = [
            *(node.entrance if node else []),
            *["chrt", "--idle", "0"],  # A real server would not queue with them for a core.
            *["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"],
            *job,
        ]
        environment = {name: os.environ[name] for name in ["PATH", "PYTHONPATH"]}
        environment |= {"HOME": str(directory), "HOTSTART_CONFIG": os.devnull, **variables}
        with (directory / "out").open("w") as out, (directory / "err").open("w") as err:
            process = subprocess.Popen(command, env=environment, stdin=gate, stdout=out, stderr=err)
        self.callback(process.wait)
        self.callback(process.kill)
        return Host(node, directory, process)

    def await_ready(self) -> None:
        """For jobs with --gate."""
        deadline = time.monotonic() + PATIENCE
        for host in self.hosts:
            while not host.printed("out"):
                if host.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"a job did not start: {host.printed('err')}")
                time.sleep(0.05)

    def open_gate(self) -> None:
        os.close(self._opener)

    def next_to_compile(self) -> Host:
        """Waits for a compile to begin."""
        before = [host.printed("out") for host in self.hosts]
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            for host, printed in zip(self.hosts, before, strict=True):
                if host.printed("out") != printed:
                    return host
            time.sleep(0.02)
        raise RuntimeError("no host compiles")

    def finish(self) -> list[Report]:
        """Raises if any job fails, as one does that gets a wrong byte."""
        deadline = time.monotonic() + PATIENCE
        for host in self.hosts:
            if host.process.wait(deadline - time.monotonic()) != 0:
                raise RuntimeError(f"a job has failed: {host.printed('err')}")
        return [report for host in self.hosts for report in reports_in(host.printed("out"))]

    def warnings(self) -> list[str]:
        lines = [line for host in self.hosts for line in host.printed("err").splitlines()]
        return [line for line in lines if not line.endswith(" saved")]
