"""Dependencies between the directories of src/ point one way."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# From the bottom up. A directory may include those of earlier rows, and not its neighbours.
LAYERS = [
    "base/encoding base/os",
    "base/sync core/settings",
    "core/key",
    "core/lease",
    "core/entry",
    "core/events core/parcel",
    "core/disk core/pack",
    "core/cache",
    "remote",
    "insight/sinks",
    "insight/why",
    "api insight/doctor insight/report",
    "toolchain",
    "adapters/directory adapters/exec adapters/gpu_source adapters/object_store"
    " adapters/shared_library adapters/nvrtc adapters/opencl adapters/orc",
    "capi transfer",
    "cli",
]
HEIGHT = {name: height for height, row in enumerate(LAYERS) for name in row.split()}

# Programs of their own. The network module is loaded, never linked.
UNINCLUDED = ("capi/", "cli/", "remote/module/", "remote/redis/", "remote/s3/", "remote/http/")
UNINCLUDED += ("remote/bucket/", "remote/gcs/")

# The other public headers hold only vocabulary, which any layer may use.
PUBLIC = {"hotstart/cache.hpp": "core/cache"}


def layer_of(path):
    return PUBLIC.get(path) or next((name for name in HEIGHT if path.startswith(f"{name}/")), None)


def offences(layer, source):
    """The headers that a file of that layer must not include."""
    found = []
    for header in re.findall(r'^\s*#\s*include\s*["<](.+/.+)[">]', source, re.MULTILINE):
        other = layer_of(header)
        if header.startswith("hotstart/") and layer == "include":
            continue
        is_above = other not in (None, layer) and HEIGHT[other] >= HEIGHT.get(layer, 0)
        is_shut = header.startswith(UNINCLUDED) and other != layer
        is_adapters = header.startswith("hotstart/jit/") and not layer.startswith("adapters/")
        if header.startswith("../") or is_above or is_shut or is_adapters:
            found.append(header)
    return found


def test_every_file_has_a_place():
    files = (path.relative_to(ROOT / "src").as_posix() for path in ROOT.glob("src/**/*.?pp"))
    assert {layer_of(path) for path in files} == set(HEIGHT)


@pytest.mark.parametrize("layer", ["include", *HEIGHT])
def test_a_layer_includes_only_those_below_it(layer):
    place = ROOT / layer if layer == "include" else ROOT / "src" / layer
    files = [path for path in place.rglob("*") if path.suffix in {".h", ".hpp", ".cpp"}]
    assert files
    found = {path.name: offences(layer, path.read_text()) for path in files}
    assert {name: headers for name, headers in found.items() if headers} == {}


def test_the_core_names_no_adapter():
    names = re.compile(r"\b(torch|triton|jax|numba|xla|neuron|jit_cache|nvrtc|opencl)\b", re.I)
    files = [*ROOT.glob("src/base/**/*.?pp"), *ROOT.glob("src/core/**/*.?pp")]
    assert files
    assert [path.name for path in files if names.search(path.read_text())] == []


@pytest.mark.parametrize(
    ("layer", "header"),
    [
        ("core/disk", "core/cache/core.hpp"),
        ("core/disk", "hotstart/cache.hpp"),
        ("core/events", "core/parcel/parcel.hpp"),
        ("core/cache", "insight/sinks/counters.hpp"),
        ("api", "remote/module/curl.hpp"),
        ("toolchain", "hotstart/jit/orc.hpp"),
        ("base/os", "../cli/terminal.hpp"),
        ("include", "base/os/file.hpp"),
    ],
)
def test_an_include_against_the_order_is_found(layer, header):
    assert offences(layer, f'#include <fmt/core.h>\n#include "{header}"\n') == [header]
