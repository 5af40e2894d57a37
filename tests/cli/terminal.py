"""A program on a pseudo-terminal."""

import os
import re
import select
import subprocess
import termios


class Terminal:
    def __init__(self, command, environment, cwd=None):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (50, 200))
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            env=environment,
            cwd=cwd,
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._master)
        self._process.kill()
        self._process.wait()

    def type(self, keys):
        os.write(self._master, keys.encode())

    def read(self, until=None):
        """What it shows, up to a match of the pattern, or else to its end."""
        shown = b""
        while not (until and re.search(until, shown.decode(errors="replace"))):
            assert select.select([self._master], [], [], 60)[0], shown
            try:
                shown += os.read(self._master, 65536)
            except OSError:  # Linux reports the end as EIO.
                break
        return shown.decode(errors="replace")
