"""Hosts that need the same kernels in the same order, over Redis and over MinIO.

$FLEET_PARTS may name some of `cold`, `warm` and `faults`, and of `Redis` and `MinIO`.
"""

import contextlib
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / "tests" / name) for name in ["fleet", "remote"]]

import servers
from fleet import Fleet, bytes_so_far, requests_to
from job import SIZE
from network import HOME_ADDRESS, Network, require_isolation
from report import report
from reports import Report, compiled_by

KEYS, COMPILE = 200, 0.5
ARGUMENTS = (f"--keys={KEYS}", f"--seconds={COMPILE}")
LEASE = 30
# A lease, a poll for the takeover and one for its result, that compile, and three timeouts.
LONGEST_CALL = LEASE + 2 * 6.25 + COMPILE + 3 * 2


def settings_for(server: servers.Server, address: str = "127.0.0.1") -> dict[str, str]:
    return {**server.environment, "HOTSTART_REMOTE": server.url.replace("127.0.0.1", address)}


def time_to_finish(
    fleet: Fleet, meanwhile: Callable[[], None] = lambda: None
) -> tuple[float, list[Report]]:
    fleet.await_ready()
    start = time.monotonic()
    fleet.open_gate()
    meanwhile()
    reports = fleet.finish()
    return time.monotonic() - start, reports


def one_host_alone() -> float:
    with Fleet([None], {}, "--gate", *ARGUMENTS) as fleet:
        return time_to_finish(fleet)[0]


@contextlib.contextmanager
def metered(what: str, server: servers.Server, hosts: int) -> Iterator[list[int]]:
    """Yields a list for the requests that a restart makes the server forget."""
    requests, traffic = [-requests_to(server)], bytes_so_far()
    yield requests
    traffic = bytes_so_far() - traffic
    total, needed = sum(requests) + requests_to(server), hosts * KEYS
    report(f"{what}: requests", "", ours=total, peer="hosts times keys", theirs=needed)
    entries = needed * SIZE / 2**20
    report(f"{what}: traffic", "MiB", ours=traffic / 2**20, peer="their entries", theirs=entries)


def show_warnings(fleet: Fleet) -> None:
    if warnings := fleet.warnings():
        print(f"{len(warnings)} warnings, such as {warnings[0]}", file=sys.stderr)


def cold(name: str, alone: float) -> None:
    what = f"200 cold hosts, {name}"
    with servers.start(name.lower()) as server:
        with (
            metered(what, server, 200),
            Fleet([None] * 200, settings_for(server), "--gate", *ARGUMENTS) as fleet,
        ):
            seconds, reports = time_to_finish(fleet)
            show_warnings(fleet)
        compiles = len(compiled_by(reports))
        report(f"{what}: compiles", "", ours=compiles, peer="keys", theirs=KEYS, target=1)
        report(f"{what}: time", "s", ours=seconds, peer="one host alone", theirs=alone, target=1.2)


def warm(name: str) -> None:
    """With round trips so long that all else in the whole command takes less than one."""
    with Network(1) as network, servers.start(name.lower(), exposed=True) as server:
        with Fleet([None], settings_for(server), f"--keys={KEYS}", "--seconds=0") as first:
            first.open_gate()
            first.finish()
        network.round_trip = 0.5
        start = time.monotonic()
        with Fleet(network.nodes, settings_for(server, HOME_ADDRESS), *ARGUMENTS) as fleet:
            fleet.open_gate()
            if compiled_by(fleet.finish()):
                raise RuntimeError(f"a warm host has compiled: {fleet.warnings()}")
            trips = math.floor((time.monotonic() - start) / network.round_trip)
    what = f"A warm new host, {name}: round trips in sequence"
    report(what, "", ours=trips, peer="the limit", theirs=10, target=1)


def faults(name: str, alone: float) -> None:
    def cause_faults() -> None:
        time.sleep(10)
        holder = fleet.next_to_compile().node
        assert holder is not None
        network.cut_off = {holder.address}
        time.sleep(50)
        network.cut_off = {holder.address, *(node.address for node in network.nodes[::2])}
        time.sleep(10)
        network.cut_off = {holder.address}
        time.sleep(20)
        forgotten.append(requests_to(server))
        server.process.stop()
        time.sleep(1)
        server.process.start()

    what = f"20 hosts with faults, {name}"
    with Network(20) as network, servers.start(name.lower(), exposed=True) as server:
        network.round_trip, network.jitter, network.loss = 0.020, 0.005, 0.01
        with (
            metered(what, server, 20) as forgotten,
            Fleet(network.nodes, settings_for(server, HOME_ADDRESS), "--gate", *ARGUMENTS) as fleet,
        ):
            seconds, reports = time_to_finish(fleet, cause_faults)
            show_warnings(fleet)
    longest = max(each["longest_call"] for each in reports)
    if longest < LEASE / 2:
        raise RuntimeError("nobody had to wait for the holder that was cut off")
    report(f"{what}: compiles", "", ours=len(compiled_by(reports)), peer="keys", theirs=KEYS)
    report(f"{what}: time", "s", ours=seconds, peer="one host alone", theirs=alone)
    what = f"{what}: longest call"
    report(what, "s", ours=longest, peer="its bound", theirs=LONGEST_CALL, target=1)


def main() -> None:
    require_isolation()
    chosen = os.environ.get("FLEET_PARTS", "").split()

    def among(*words: str) -> list[str]:
        return [word for word in words if word in chosen] or list(words)

    parts = among("cold", "warm", "faults")
    alone = one_host_alone() if parts != ["warm"] else 0
    for part in parts:
        for name in among("Redis", "MinIO"):
            print(f"{part}, {name}", file=sys.stderr)
            warm(name) if part == "warm" else {"cold": cold, "faults": faults}[part](name, alone)


if __name__ == "__main__":
    main()
