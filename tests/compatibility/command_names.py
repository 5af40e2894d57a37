"""The public names of the command line, as public_names.txt has them."""

import json
import os
import re
import subprocess
import sys

from hotstart import Cache, Files, Key

SCHEMES = ["file", "redis", "rediss", "s3", "gs", "http", "https", "hf", "oci"]


def run(*words, **variables):
    command, environment = ["hotstart", *words], {**os.environ, **variables}
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def commands_and_flags():
    commands = run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        yield f"command {command}"
        for flag in re.findall(r"^  (--[\w-]+)", run(command, "--help").stdout, re.MULTILINE):
            yield f"command {command} {flag}"


def settings():
    for setting in json.loads(run("config", "--json").stdout)["settings"]:
        yield f"setting {setting['name']}"


def url_options():
    """`config` connects to nothing, and refuses an unknown option with the list of known ones."""
    for scheme in SCHEMES:
        place = {"file": "/cache", "redis": "127.0.0.1", "rediss": "127.0.0.1"}
        url = f"{scheme}://{place.get(scheme, '127.0.0.1/cache')}?unknown=1"
        known = re.search(r"other than ([\w, ]+)", run("config", HOTSTART_REMOTE=url).stderr)
        yield from (f"url {scheme} {option}" for option in (known[1].split(", ") if known else ()))


def paths_in(path, value):
    if isinstance(value, dict):
        for name, member in value.items():
            yield f"{path}.{name}"
            yield from paths_in(f"{path}.{name}", member)
    elif isinstance(value, list):
        for item in value:
            yield from paths_in(f"{path}[]", item)


def json_of(command, *words, **variables):
    done = run(*command.split(), *words, "--json", **variables)
    assert done.stdout, done.stderr
    return paths_in(f"json {command} ", json.loads(done.stdout))


def metrics():
    for line in run("stats", "--scan", "--prometheus").stdout.splitlines():
        if not line.startswith("#"):
            yield "metric " + re.sub(r'="\w+"', "", line.split()[0])


def xla_report(directory):
    plugin = directory / "site/npu-1.0.dist-info"
    plugin.mkdir(parents=True)
    (plugin / "METADATA").write_text("Name: npu\nVersion: 1.0\n")
    (plugin / "entry_points.txt").write_text("[torch_xla.plugins]\nnpu = npu:Plugin\n")
    return json_of(
        "config --xla",
        *("--python", sys.executable),
        PYTHONPATH=f"{os.environ['PYTHONPATH']}:{plugin.parent}",
        PJRT_DEVICE="CPU",
        TPU_LIBRARY_PATH="/libtpu.so",
        XLA_USE_FP16="1",
    )


def reports(directory):
    """Each command's JSON, and the metrics, of a cache that leaves no array empty."""
    cache, kept, damaged = Cache(), Key("k", flag=1), Key("k", flag=2)
    for key in kept, damaged:
        cache.get_or_compile(key, lambda: {"out": b""})
    variant = Key("k", flag=3)
    cache.put(variant, Files({"out": b""}, depends_on_absence=[directory / "h"]))
    cache.get(kept)
    with cache.bypass(Key("k"), "it holds an address"):
        pass
    cache.stats()
    yield from json_of("stats", "--scan")
    yield from metrics()
    yield from json_of("why")
    yield from json_of("ls")
    yield from json_of("show", variant.hex())
    yield from json_of("report", directory / "report.html")
    yield from json_of("config")
    yield from xla_report(directory)
    yield from json_of("doctor", "--python", sys.executable)
    yield from json_of("keygen", directory / "signing.key")

    pack, remote = directory / "all.hotpack", directory / "remote"
    os.truncate(next(directory.glob(f"store/v1/*/{damaged.hex()}")), 10)
    yield from json_of("verify")
    yield from json_of("export", pack)
    yield from json_of("push", "--remote", remote.as_uri())
    yield from json_of("rm", kept.hex())
    os.truncate(next(remote.glob(f"parcels/v1/*/{kept.hex()}")), 10)
    yield from json_of("pull", "--remote", remote.as_uri())
    pack.write_bytes(pack.read_bytes().replace(b"HOTPARCL", b"DAMAGED!"))
    yield from json_of("import", pack)
    (directory / "cache-jit-1.o").touch()
    yield from json_of("import", directory)
    yield from json_of("gc")
    yield from json_of("clear")
