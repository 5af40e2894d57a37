"""`Cache.why`. What it says in each case is tested in C++."""

import pytest

from hotstart import Cache, Files, Key, MissError


def test_why_and_require_hit_name_the_field(tmp_path):
    Cache(dir=tmp_path).put(Key("matmul", flags=["-O2"], note="\udcff"), {})
    cache = Cache(dir=tmp_path, require_hit=True)
    key = Key("matmul", flags=["-O3"], note="é")

    assert cache.why(key).endswith("\n  flags: -O2 -> -O3\n  note: \\xed\\xb3\\xbf -> é")
    assert cache.stats().misses == 0
    with pytest.raises(MissError, match="flags: -O2 -> -O3"):
        cache.get_or_compile(key, dict)
    with pytest.raises(TypeError, match="must be a hotstart"):
        cache.why("matmul")


def test_why_checks_inputs_below_the_callers_roots(tmp_path):
    for tree, text in (("a", "1"), ("b", "2")):
        (tmp_path / tree).mkdir()
        (tmp_path / tree / "tile.h").write_text(text)
    cache, key = Cache(dir=tmp_path / "cache"), Key("kernel")
    cache.put(key, Files({}, depends_on=[tmp_path / "a/tile.h"]), roots=[tmp_path / "a"])

    assert "has an entry in memory" in cache.why(key, roots=[tmp_path / "a"])
    assert "b/tile.h has changed" in cache.why(key, roots=[tmp_path / "b"])
