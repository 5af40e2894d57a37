"""Python and C++ give a key the same digest, and read each other's entries."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

import hotstart
from hotstart import File, Key

PEER = Path(hotstart.__path__[0]).parent / "hotstart_cpp_peer"
VECTORS = json.loads((Path(__file__).parents[1] / "vectors/keys.json").read_bytes())


def decode(value, directory):
    """A value of the vectors, whose README has the notation."""
    match value:
        case [*items]:
            return [decode(item, directory) for item in items]
        case {"int": digits}:
            return int(digits)
        case {"float": digits}:
            return float(digits)
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"repeat": [text, count]}:
            return text * count
        case {"file": text}:
            path = directory / text.encode().hex()
            path.write_bytes(text.encode())
            return File(path)
        case {"map": pairs}:
            return dict(decode(pairs, directory))
        case {"typed": [name, inner]}:
            method = {"__hotstart_key__": lambda self: decode(inner, directory)}
            return type(name, (), {"__module__": "builtins", **method})()
    return value


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["digest"][:8])
def test_a_shared_vector_has_its_digest(vector, tmp_path):
    fields = {name: decode(value, tmp_path) for name, value in vector["fields"].items()}
    assert Key(vector["name"], **fields).hex() == vector["digest"]


class Tile:
    __module__ = "kernels"

    def __hotstart_key__(self):
        return 16


@pytest.fixture
def key():
    return Key(
        "agreed",
        plain=[None, True, -1, 2**64 - 1, -0.0],
        text="é",
        bytes=b"ab",
        map={"b": 1, 2: ()},
        enum=signal.SIGINT,
        object=Tile(),
        file=File(__file__),
        host=hotstart.host(),
    )


def ask_cpp(cache_dir):
    return subprocess.check_output([PEER, cache_dir, __file__], text=True)


def test_python_reads_what_cpp_wrote(cache, cache_dir, key):
    assert ask_cpp(cache_dir) == "C++"
    assert cache.get(key) == {"by": b"C++"}


def test_cpp_reads_what_python_wrote(cache, cache_dir, key):
    cache.put(key, {"by": b"Python"})
    assert ask_cpp(cache_dir) == "Python"
