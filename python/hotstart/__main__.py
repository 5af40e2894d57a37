"""`python -m hotstart` is the `hotstart` command of this Python's package."""

import os
import signal
import sys

from hotstart._install.compilers import PROGRAM

# Python has ignored these, and the command would hand that on to its job.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
arguments = sys.argv[1:]
if arguments[:1] == ["doctor"] and not any(each.startswith("--python") for each in arguments):
    arguments += ["--python", sys.executable]
os.execv(PROGRAM, ["hotstart", *arguments])
