"""Python and C give each key of tests/vectors its digest. tests/core/key does the same for C++."""

import json
from pathlib import Path

import c_client
import pytest

from hotstart import File, Key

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


def fields_of(vector, directory):
    return {name: decode(value, directory) for name, value in vector["fields"].items()}


def c_can_write(value):
    """C has no typed values, and the keys of its maps are text."""
    match value:
        case {"typed": _}:
            return False
        case {"map": pairs}:
            return all(isinstance(key, str) for key, _ in pairs)
    return True


def start_of_digest(vector):
    return vector["digest"][:8]


@pytest.mark.parametrize("vector", VECTORS, ids=start_of_digest)
def test_a_key_has_its_digest_in_python(vector, tmp_path):
    assert Key(vector["name"], **fields_of(vector, tmp_path)).hex() == vector["digest"]


@pytest.mark.parametrize(
    "vector",
    [vector for vector in VECTORS if all(map(c_can_write, vector["fields"].values()))],
    ids=start_of_digest,
)
def test_a_key_has_its_digest_in_c(vector, tmp_path):
    assert c_client.digest(vector["name"], fields_of(vector, tmp_path)) == vector["digest"]
