import subprocess
import sys
from pathlib import Path

__version__ = "2.0.1+abc"


def run(hlo, neff, flags):
    """Runs the compiler, in a process of its own."""
    program = Path(__file__).with_name("compiler.py")
    subprocess.run([sys.executable, "-IS", program, __version__, hlo, neff, *flags], check=True)
