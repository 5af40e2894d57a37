"""Take the toolchain's directory out of a repaired wheel.

conda writes its prefix into libraries, as the place of their settings and plugins, and its compiler
into search paths. On another machine, whoever could make that directory would run code in each job.
"""

import argparse
from pathlib import Path

from auditwheel.wheeltools import InWheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("toolchain", type=Path)
    arguments = parser.parse_args()
    toolchain = bytes(arguments.toolchain)
    nowhere = b"/dev/null".ljust(len(toolchain), b"/")
    with InWheel(arguments.wheel, arguments.wheel) as root:
        for path in filter(Path.is_file, root.rglob("*")):
            path.write_bytes(path.read_bytes().replace(toolchain, nowhere))


if __name__ == "__main__":
    main()
