"""Hosts in network namespaces, and a switch between them that delays, loses and blocks packets.

It is for a process that `./dev` has put in namespaces of its own, where nothing else can be
reached, and with which all of this ends.
"""

import contextlib
import dataclasses
import fcntl
import heapq
import itertools
import os
import random
import select
import socket
import struct
import subprocess
import threading
import time
from pathlib import Path

HOME_ADDRESS = "10.77.0.1"
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x1, 0x1000


def require_isolation() -> None:
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        raise RuntimeError("this needs a network namespace of its own; start it with ./dev")


def ip(*words: str) -> None:
    subprocess.run(["ip", *words], check=True)


@dataclasses.dataclass(frozen=True)
class Node:
    name: str
    address: str

    @property
    def entrance(self) -> list[str]:
        """Put before a command, it runs that on this node."""
        return ["nsenter", f"--net=/run/netns/{self.name}"]


class Network(contextlib.ExitStack):
    """This process has HOME_ADDRESS. The attributes may be changed at any time."""

    def __init__(self, nodes: int) -> None:
        super().__init__()
        require_isolation()
        self.round_trip = 0.0
        self.jitter = 0.0  # The most that is added each way.
        self.loss = 0.0  # The share of packets.
        self.cut_off: set[str] = set()  # By address.
        self.nodes = [Node(f"node{n}", f"10.77.1.{n}") for n in range(1, nodes + 1)]
        self._ports: dict[str, int] = {}
        self._plug_in("home", HOME_ADDRESS, [])
        for node in self.nodes:
            ip("netns", "add", node.name)
            self.callback(ip, "netns", "delete", node.name)
            self._plug_in(node.name, node.address, ["-n", node.name])
        self._over = threading.Event()
        switch = threading.Thread(target=self._switch)
        switch.start()
        self.callback(switch.join)
        self.callback(self._over.set)

    def _plug_in(self, name: str, address: str, there: list[str]) -> None:
        port = self._ports[address] = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        self.callback(os.close, port)
        fcntl.ioctl(port, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN | IFF_NO_PI))
        if there:
            ip("link", "set", name, "netns", name)
        ip(*there, "address", "add", f"{address}/16", "dev", name)
        ip(*there, "link", "set", name, "txqueuelen", "10000", "up")
        ip(*there, "link", "set", "lo", "up")

    def _switch(self) -> None:
        chance, order = random.Random(1), itertools.count()
        under_way: list[tuple[float, int, int, bytes]] = []
        last_due: dict[tuple[str, str], float] = {}
        while not self._over.is_set():
            pause = under_way[0][0] - time.monotonic() if under_way else 0.1
            for port in select.select(self._ports.values(), [], [], max(pause, 0))[0]:
                packet = os.read(port, 1 << 16)
                way = socket.inet_ntoa(packet[12:16]), socket.inet_ntoa(packet[16:20])
                is_routed = packet[0] >> 4 == 4 and way[1] in self._ports
                if not is_routed or self.cut_off.intersection(way) or chance.random() < self.loss:
                    continue
                due = time.monotonic() + self.round_trip / 2 + chance.random() * self.jitter
                last_due[way] = max(due, last_due.get(way, 0))  # None overtakes another.
                heapq.heappush(under_way, (last_due[way], next(order), self._ports[way[1]], packet))
            while under_way and under_way[0][0] <= time.monotonic():
                os.write(*heapq.heappop(under_way)[2:])
