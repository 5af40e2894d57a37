import collections
import copy
import dataclasses
import enum
import os
import pickle
import random
from pathlib import Path

import pytest

import hotstart
from hotstart import File, Key, UsageError


class Color(enum.Enum):
    RED = 1
    BLUE = 2


class Level(enum.IntEnum):
    RED = 1


class Letter(enum.StrEnum):
    A = "a"


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Tile:
    def __init__(self, size):
        self.size = size

    def __hotstart_key__(self):
        return self.size


class Block(Tile):
    pass


class Version(str):
    pass


Point = collections.namedtuple("Point", "x y")


def key_of(value):
    return Key("k", field=value)


def test_values_that_differ_give_keys_that_differ():
    values = [None, True, False, 0, 1, -1, 0.0, -0.0, 1.0, float("inf"), float("nan")]
    values += [2**63, -(2**63), 2**64, -(2**64), 2**64 + 1, 10**5000, -(10**5000)]
    values += ["", "1", "a", "a\0", "é", "\udcc3\udca9", "\U0001f600", "\ud83d\ude00", b"", b"a"]
    values += [[], {}, [[]], [1], [True], [1, 2], [2, 1], [[1], 2], ["-O1", "-g"], ["-O", "1-g"]]
    values += [{1: 2}, {2: 1}, {1.0: 2}, {(1, 2): None}]
    values += [Color.RED, Color.BLUE, Level.RED, Letter.A, Access(0), Access.READ, ~Access(0)]
    values += [Tile(1), Tile(2), Block(1), Tile(Tile(1)), Point(1, 2), Version("a")]
    assert len({key_of(value).digest for value in values}) == len(values)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([1, [2]], (1, (2,))),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (b"ab", bytearray(b"ab")),
        (b"ac", memoryview(b"abc")[::2]),
        (Tile([1]), Tile([1])),
    ],
)
def test_equivalent_values_give_one_key(one, other):
    assert key_of(one) == key_of(other)
    assert hash(key_of(one)) == hash(key_of(other))


def test_integers_of_every_width_have_keys_of_their_own():
    generator = random.Random(1)
    numbers = {
        sign * (2**bits + step) for sign in (1, -1) for bits in range(140) for step in (-1, 0)
    }
    numbers |= {generator.getrandbits(generator.randrange(1, 300)) for _ in range(300)}
    assert len({key_of(number) for number in numbers}) == len(numbers)


def test_the_order_of_fields_does_not_count_but_their_names_do():
    assert Key("k", a=1, b=2) == Key("k", b=2, a=1) == Key("k", b=2).with_fields(a=1)
    assert Key("k", a=1, b=2) != Key("k", a=2, b=1)
    assert Key("k", a=1) != Key("l", a=1)
    assert Key("k") not in ("k", None, Key("k").digest)


@pytest.mark.parametrize("field", ["name", "self", "args", "kwargs", "fields", "a b", "\udc80"])
def test_a_field_may_have_any_name(field):
    assert Key("k", **{field: 1}) == Key("k").with_fields(**{field: 1}) != Key("k", **{field: 2})
    assert Key("k", **{field: "other"}).name == "k"


def test_a_key_shows_its_name_and_digest():
    key = Key("matmul", size=1)
    assert key.hex() == key.digest.hex()
    assert len(key.digest) == 32
    assert repr(key) == f"<hotstart.Key 'matmul' {key.hex()[:12]}>"


def test_a_file_counts_by_content_and_not_by_path(tmp_path):
    one, other = tmp_path / "one", tmp_path / os.fsdecode(b"\xff")
    one.write_text("same")
    other.write_text("same")
    assert key_of(File(one)) == key_of(File(str(other))) == key_of(File(os.fsencode(other)))
    assert key_of(File(one)) != key_of(b"same")
    assert File(other).path == other
    other.write_text("diff")
    assert key_of(File(one)) != key_of(File(other))


def test_a_pickled_key_stays_equal_after_its_file_is_gone(tmp_path):
    source = tmp_path / "source"
    source.write_text("text")
    key = Key("k", source=File(source), long="x" * 5000)
    source.unlink()
    pickles = [pickle.dumps(key, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
    for restored in *map(pickle.loads, pickles), copy.deepcopy(key):
        assert restored == key
        assert restored.with_fields(more=1) == key.with_fields(more=1)
    assert pickle.loads(pickle.dumps(File(source), 0)).path == source


def test_a_damaged_pickle_is_refused():
    with pytest.raises(UsageError, match="pickled key is damaged"):
        pickle.loads(pickle.dumps(Key("k")).replace(b"hotstart key 1", b"hotstart key 9"))


def test_a_key_is_the_same_in_a_spawned_child_under_another_hash_seed(run_python, monkeypatch):
    code = """
        import enum, hotstart
        Mode = enum.Enum("Mode", "A", module="{}")
        print(hotstart.Key("k", a=dict.fromkeys({{"x", "y", "z"}}), b=Mode.A, c=hotstart.host()))
    """
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    first = run_python(code.format("__main__"))
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    assert run_python(code.format("__mp_main__")) == first


def test_host_describes_this_machine():
    assert hotstart.host().keys() == {"arch", "cpu", "libc"}
    assert hotstart.host()["arch"] == os.uname().machine


def with_attribute():
    version = Version("1")
    version.build = 2
    return version


@pytest.mark.parametrize(
    ("value", "way_out"),
    [
        (object(), "type object: .*__hotstart_key__"),
        (len, "__hotstart_key__"),
        (Tile, "type type"),
        (Tile(1j), "type complex"),
        (Path("a.c"), r"hotstart\.File\(path\).*str\(path\)"),
        ({1, 2}, r"sorted\(value\)"),
        ([{"deep": (frozenset(),)}], r"type frozenset: .*sorted"),
        (collections.OrderedDict(), r"collections\.OrderedDict: write dict\(value\)"),
        (with_attribute(), "it has attributes"),
        (os.stat("."), "it has attributes"),
        (type("TextPath", (str,), {"__fspath__": str})("a.c"), r"hotstart\.File\(path\)"),
        (memoryview(bytes(4)).cast("i"), "tobytes"),
    ],
)
def test_a_value_that_cannot_be_in_a_key_names_the_field_and_the_way_out(value, way_out):
    with pytest.raises(TypeError, match=f"key field 'flags' .*{way_out}"):
        Key("k", good=1, flags=value)


def test_a_value_that_contains_itself_is_refused():
    items, table, tile = [], {}, Tile(None)
    items += [items, items]
    table["self"] = table
    tile.size = tile
    for value in items, table, tile:
        with pytest.raises(UsageError, match="key field 'field': the value contains itself"):
            key_of(value)


def test_a_missing_file_names_the_field_and_the_path(tmp_path):
    with pytest.raises(UsageError, match=r"key field 'field': .*absent"):
        key_of(File(tmp_path / os.fsdecode(b"absent\xff")))


def test_an_exception_from_the_key_method_passes_through():
    class Broken:
        def __hotstart_key__(self):
            raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"):
        key_of([Broken()])


def test_a_key_method_may_change_the_container_that_holds_its_object():
    class Clears:
        def __hotstart_key__(self):
            items.clear()

    items = [Clears(), "x" * 100]
    before = list(items)
    assert key_of(items) == key_of(before)


@pytest.mark.parametrize("arguments", [(), (1,), (b"k",), ("k", {"a": 1})])
def test_a_key_needs_exactly_one_name(arguments):
    with pytest.raises(TypeError, match="takes its name as a str"):
        Key(*arguments, name="k")


def test_empty_and_repeated_names_are_refused():
    with pytest.raises(UsageError, match="name of a key"):
        Key("")
    with pytest.raises(ValueError, match="'a' twice"):
        Key("k", a=1).with_fields(a=1)


@dataclasses.dataclass
class Pair:
    half: object

    def __hotstart_key__(self):
        return [self.half, self.half]


@pytest.mark.parametrize("double", [lambda v: [v, v], lambda v: (v, v), lambda v: {0: v, 1: v}])
def test_a_field_that_doubles_fifty_times_is_refused(double):
    value = 1
    for _ in range(50):
        value = double(value)

    with pytest.raises(hotstart.UsageError, match=r"key field 'v'.* more than 4,194,304 parts"):
        hotstart.Key("k", v=value)


def test_a_text_that_doubles_fifty_times_is_refused_before_it_is_copied(run_python):
    program = """
        import hotstart, resource
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
        value = "x" * 1000
        for _ in range(25):
            value = [{0: value, 1: value}] * 2
        try:
            hotstart.Key("k", v=value)
        except hotstart.UsageError as error:
            print(error)
    """

    assert "over 1 GiB" in run_python(program)


def test_objects_that_double_and_a_wide_list_of_one_large_part_are_refused():
    pairs, large = 1, list(range(100_000))
    for _ in range(25):
        pairs = Pair(pairs)

    for value in pairs, [large] * 1_000_000:
        with pytest.raises(hotstart.UsageError, match="more than 4,194,304 parts"):
            hotstart.Key("k", v=value)


def test_parts_that_are_shared_give_the_key_of_parts_that_are_copied():
    def tree(depth):
        return [tree(depth - 1), tree(depth - 1)] if depth else "leaf"

    shared = "leaf"
    for _ in range(14):
        shared = [shared, shared]

    assert hotstart.Key("k", v=shared) == hotstart.Key("k", v=tree(14))
