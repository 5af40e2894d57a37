"""A job that needs kernels in order, checks each byte, and ends with a line of JSON about that."""

import argparse
import json
import random
import socket
import sys
import time
from functools import partial

import hotstart

SIZE = 32 << 10


def code_of(number: int) -> bytes:
    return random.Random(number).randbytes(SIZE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=0.5, help="that each compile sleeps")
    parser.add_argument("--gate", action="store_true", help="begin at the end of standard input")
    options = parser.parse_args()
    compiled: list[int] = []

    def say(line: str) -> None:
        """In one write, since tasks may share their output."""
        sys.stdout.write(line + "\n")
        sys.stdout.flush()

    def compile_kernel(number: int) -> dict[str, bytes]:
        say(f"compiling {number}")
        compiled.append(number)
        time.sleep(options.seconds)
        return {"code": code_of(number)}

    cache, longest = hotstart.Cache(), 0.0
    if options.gate:
        say("ready")
        sys.stdin.read()
    for number in range(options.keys):
        start = time.monotonic()
        key = hotstart.Key("kernel", number=number)
        entry = cache.get_or_compile(key, partial(compile_kernel, number))
        longest = max(longest, time.monotonic() - start)
        if entry["code"] != code_of(number):
            sys.exit(f"kernel {number} has a wrong byte")
    say(json.dumps({"host": socket.gethostname(), "compiled": compiled, "longest_call": longest}))


if __name__ == "__main__":
    main()
