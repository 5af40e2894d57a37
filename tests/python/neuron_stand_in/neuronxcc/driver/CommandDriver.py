"""What the `neuronx-cc` script calls. It is not known whether the real one returns or exits."""

import os
import subprocess
import sys

import neuronxcc


def main():
    _, module, *flags, _, neff = sys.argv[1:]
    status = 0
    try:
        neuronxcc.run(module, neff, flags)
    except subprocess.CalledProcessError as error:
        status = error.returncode
    if os.environ.get("STAND_IN_EXITS"):
        sys.exit(status)
    return status
