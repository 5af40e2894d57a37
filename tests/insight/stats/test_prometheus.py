"""`hotstart stats --prometheus`, as Prometheus's own checker sees it."""

import os
import subprocess

import hotstart


def exposition(directory, *options):
    command = ["hotstart", "stats", "--prometheus", *options]
    return subprocess.check_output(command, env=os.environ | {"HOTSTART_DIR": str(directory)})


def complaints(text):
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, check=False
    )
    return checked.returncode, checked.stdout + checked.stderr


def test_an_empty_cache_passes_a_check_that_can_fail(tmp_path):
    text = exposition(tmp_path)
    assert complaints(text) == (0, b"")
    assert complaints(text + b"hotstart_entries{ 1\n")[0] != 0


def test_a_used_cache_passes_with_its_counts_and_without_its_names(tmp_path):
    cache = hotstart.Cache(dir=tmp_path)
    for name in ("jax.f", "jax.f", 'a "name"\n'):
        cache.get_or_compile(hotstart.Key(name), lambda: hotstart.Files({}, compile_time=1.5))
    cache.reject(hotstart.Key("jax.f"), "no")
    cache.get(hotstart.Key("jax.f"))
    cache.stats()

    text = exposition(tmp_path, "--scan")
    assert complaints(text) == (0, b"")
    assert set(text.decode().splitlines()) >= {
        "hotstart_entries 1",
        'hotstart_hits_total{adapter="jax",tier="memory"} 1',
        'hotstart_saved_seconds_total{adapter="jax",tier="memory"} 1.5',
        'hotstart_misses_total{adapter="jax",tier="disk",reason="rejected"} 1',
        'hotstart_compiles_total{adapter="other"} 1',
        'hotstart_adapter_entries{adapter="other"} 1',
    }
    assert b"name" not in text
