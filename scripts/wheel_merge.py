"""Make one wheel of several that differ only in the Python that their module is for."""

import argparse
import re
import zipfile
from pathlib import Path

from auditwheel.wheeltools import InWheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("wheels", type=Path, nargs="+")
    arguments = parser.parse_args()
    name, version, _, _, platform = arguments.wheels[0].stem.split("-")
    pythons = [wheel.stem.split("-")[2] for wheel in arguments.wheels]
    tags = ".".join(pythons)
    arguments.directory.mkdir(parents=True, exist_ok=True)
    merged = arguments.directory.resolve() / f"{name}-{version}-{tags}-{tags}-{platform}.whl"
    wheels = [wheel.resolve() for wheel in arguments.wheels]

    with InWheel(wheels[0], merged) as root:
        for wheel in wheels[1:]:
            with zipfile.ZipFile(wheel) as archive:
                (module,) = (n for n in archive.namelist() if re.search(r"/_native\..*\.so$", n))
                Path(archive.extract(module, root)).chmod(0o755)
        (metadata,) = root.glob("*.dist-info/WHEEL")
        lines = "".join(f"Tag: {python}-{python}-{platform}\n" for python in pythons)
        metadata.write_text(re.sub(r"Tag: .*\n", lines, metadata.read_text()))


if __name__ == "__main__":
    main()
