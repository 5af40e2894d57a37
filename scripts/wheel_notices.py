"""Put into a repaired wheel the notices of the libraries that it holds.

auditwheel copies shared libraries into the wheel, but not the copyright notices and licences that
have to travel with them.
"""

import argparse
import json
import re
import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from auditwheel.wheeltools import InWheel

# Headers and archives, which auditwheel cannot see. The licence of libstdc++ asks for no notice.
COMPILED_IN = {"cli11", "fmt", "nlohmann_json", "openssl", "tomlplusplus", "zstd"}


def packages_in(root: Path, toolchain: Path) -> list[dict[str, Any]]:
    """conda's records of those that the unpacked wheel holds a part of."""
    records = [json.loads(path.read_bytes()) for path in toolchain.glob("conda-meta/*.json")]
    owners = {file: record["name"] for record in records for file in record["files"]}
    # auditwheel adds a digest to each name.
    libraries = [re.sub(r"-[0-9a-f]{8}\.", ".", each.name) for each in root.glob("hotstart.libs/*")]
    names = {owners[f"lib/{library}"] for library in libraries} | COMPILED_IN
    return [record for record in records if record["name"] in names]


def nanobind_notices() -> dict[str, str]:
    nanobind = distribution("nanobind")
    header = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    return {
        "nanobind": nanobind.read_text("licenses/LICENSE") or "",
        "robin-map": header[: header.index("*/") + 2],
    }


def add_notices(directory: Path, packages: list[dict[str, Any]]) -> None:
    for package in packages:
        own = directory / package["name"]
        shutil.copytree(Path(package["extracted_package_dir"], "info/licenses"), own)
        origin = "Built from conda-forge's {name} {version} ({build}), under {license}.\n"
        (own / "ORIGIN.txt").write_text(origin.format_map(package))
    for name, notice in nanobind_notices().items():
        (directory / f"{name}.txt").write_text(notice)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("toolchain", type=Path, help="the conda environment that built it")
    arguments = parser.parse_args()
    with InWheel(arguments.wheel, arguments.wheel) as root:
        (info,) = root.glob("*.dist-info")
        add_notices(info / "licenses", packages_in(root, arguments.toolchain))


if __name__ == "__main__":
    main()
