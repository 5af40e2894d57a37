"""Put into a repaired wheel the notices of the libraries that it holds.

auditwheel copies shared libraries into the wheel, but not the copyright notices and licences that
have to travel with them.
"""

import argparse
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

from auditwheel.wheeltools import InWheel

# Headers and archives, which auditwheel cannot see.
COMPILED_IN = {
    "libcli11-dev",
    "libfmt-dev",
    "libssl-dev",
    "libtomlplusplus-dev",
    "nlohmann-json3-dev",
}
COMMON_LICENSES = Path("/usr/share/common-licenses")


def package_of(library: Path) -> str:
    original = re.sub(r"-[0-9a-f]{8}\.", ".", library.name)  # auditwheel adds a digest.
    found = subprocess.run(["dpkg-query", "--search", f"*/{original}"], capture_output=True)
    if found.returncode:
        sys.exit(f"dev: no Debian package has {original}, so its licence cannot be added")
    return found.stdout.decode().partition(":")[0]


def notice_of(package: str) -> str:
    query = ["dpkg-query", "--show", "--showformat=${source:Package} ${source:Version}\n", package]
    source = subprocess.check_output(query, text=True).splitlines()[0]
    terms = Path("/usr/share/doc", package, "copyright").read_text(errors="replace")
    return f"Built from the distribution's source package {source}.\n\n{terms}"


def nanobind_notices() -> dict[str, str]:
    nanobind = distribution("nanobind")
    header = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    return {
        "nanobind": nanobind.read_text("licenses/LICENSE") or "",
        "robin-map": header[: header.index("*/") + 2],
    }


def add_notices(info: Path, packages: set[str]) -> None:
    directory = info / "licenses"
    directory.mkdir(exist_ok=True)
    notices = {package: notice_of(package) for package in packages} | nanobind_notices()
    for name, notice in notices.items():
        (directory / f"{name}.txt").write_text(notice)
        # Debian's notices only point to the longer licences.
        for licence in re.findall(r"common-licenses/([\w.-]*\w)", notice):
            if (COMMON_LICENSES / licence).exists():
                (directory / "common-licenses").mkdir(exist_ok=True)
                shutil.copy(COMMON_LICENSES / licence, directory / "common-licenses")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel
    if not shutil.which("dpkg-query"):
        message = f"dev: {wheel.name} lacks its libraries' licences, since there is no dpkg here"
        print(message, file=sys.stderr)
        return
    with InWheel(wheel, wheel) as root:
        (info,) = root.glob("*.dist-info")
        add_notices(info, {*map(package_of, root.glob("hotstart.libs/*")), *COMPILED_IN})


if __name__ == "__main__":
    main()
