"""The NEFF spells out all of its inputs, so that a wrong hit shows.

Each run adds its parent's id to STAND_IN_LOG. With STAND_IN_GATE, it then connects to that socket
and waits for a byte; it gives up if the socket closes.
"""

import os
import sys

version, hlo, neff, *flags = sys.argv[1:]
with open(os.environ["STAND_IN_LOG"], "a") as log:
    log.write(f"{os.getppid()}\n")

if gate := os.environ.get("STAND_IN_GATE"):
    import socket

    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(120)
        connection.connect(gate)
        if not connection.recv(1):
            sys.exit(1)
if os.environ.get("STAND_IN_FAILS"):
    sys.exit(70)

with open(hlo) as file:
    graph = file.read().partition(";")[2]
with open(neff, "w") as file:
    file.write(f"{graph} by {version} with {flags}")
if "transposed" in graph:
    with open(os.path.join(os.path.dirname(neff), "wrapped_neff.hlo"), "w") as file:
        file.write(f"stub of {graph}")
