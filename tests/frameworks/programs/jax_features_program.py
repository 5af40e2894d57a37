"""Kinds of JAX program that need more than a plain lookup. The argument chooses one."""

import ctypes
import dataclasses
import gc
import importlib
import os
import sys
import types

import jax
import jax_spy  # noqa: F401
import numpy as np
import probe
from jax.experimental import io_callback, serialize_executable
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import NamedSharding, PartitionSpec

X = np.arange(4, dtype=np.float32)
OFFSET = float(os.environ.get("OFFSET", "1"))


def callback():
    @jax.jit
    def with_callback(x):
        return jax.pure_callback(lambda y: np.asarray(y) + OFFSET, x, x) * 2

    probe.run(lambda: with_callback(X), lambda: (X + OFFSET) * 2)


def ordered_callback():
    seen = []

    def record(x):
        io_callback(lambda y: seen.extend(np.asarray(y) + OFFSET), None, x, ordered=True)
        return x

    def call():
        mesh, split = jax.sharding.Mesh(jax.devices("cpu"), "i"), PartitionSpec("i")
        jax.jit(jax.shard_map(record, mesh=mesh, in_specs=split, out_specs=split))(X)
        jax.effects_barrier()
        return np.sort(seen)

    probe.run(call, lambda: X + OFFSET)


def custom_pass():
    """A pass turns the sine into a tanh, if PASS is set. With LATE, before Hotstart is there."""
    from jax.extend import xla

    import hotstart

    def replace(module):
        return module.replace(b"\x12\x04sine", b"\x12\x04tanh")

    if os.environ.get("PASS"):
        xla.register_hlo_module_transformation(replace, name="replace", platforms="cpu")
    if os.environ.get("LATE"):
        hotstart.install("jax")
    x = jax.device_put(X, jax.devices("cpu")[0])
    expected = np.tanh if os.environ.get("PASS") else np.sin
    probe.run(lambda: jax.jit(jax.lax.sin)(x), lambda: expected(X))


def ffi_target():
    """Compiles a call of the target in LIBRARY."""
    library = ctypes.CDLL(os.environ["LIBRARY"])
    stages = {stage: jax.ffi.pycapsule(library[stage]) for stage in ("instantiate", "execute")}
    jax.ffi.register_ffi_target("ours", stages)
    if os.environ.get("LATE"):
        importlib.import_module("hotstart").install("jax")
        jax.jit(jax.numpy.linalg.eigh)(np.eye(3))
    x = jax.device_put(X, jax.devices("cpu")[0])
    jax.jit(jax.ffi.ffi_call("ours", x)).lower(x).compile()
    probe.run(lambda: X, lambda: X)


def neuron():
    """Has the adapter take the device for one of Neuron's."""
    from hotstart.adapters._jax import keys

    def as_neuron(original):
        def make(self, request, jax_key):
            backend = types.SimpleNamespace(platform="neuron", platform_version="1")
            return original(self, dataclasses.replace(request, backend=backend), jax_key)

        return make

    keys.Keys.make = as_neuron(keys.Keys.make)
    plain()


def plain():
    probe.run(lambda: jax.jit(lambda x: x + 1)(X), lambda: X + 1)


def ahead_of_time():
    """Saves a compiled function, and runs what it saved."""
    x = jax.device_put(X, jax.devices("cpu")[0])
    compiled = jax.jit(lambda x: jax.numpy.tanh(x) + x.sum()).lower(x).compile()
    jax.jit(lambda x: x + 1)(x)
    saved = serialize_executable.serialize(compiled)
    executable = compiled.runtime_executable()
    assert executable.serialize() == executable.client.serialize_executable(executable)

    del compiled
    jax.clear_caches()
    del executable
    gc.collect()
    assert x.device.client.live_executables() == []

    loaded = serialize_executable.deserialize_and_load(*saved, "cpu", [x.device])
    probe.run(lambda: loaded(x), lambda: np.tanh(X) + X.sum())


def partitioning():
    @custom_partitioning
    def shifted(x):
        return x + 1

    def partition(mesh, operands, result):
        return mesh, lambda x: x + OFFSET, result.sharding, (operands[0].sharding,)

    shifted.def_partition(partition, sharding_rule="i -> i")
    mesh = jax.sharding.Mesh(jax.devices("cpu"), "i")
    x = jax.device_put(X, NamedSharding(mesh, PartitionSpec("i")))
    probe.run(lambda: jax.jit(shifted)(x), lambda: X + OFFSET)


def monitoring():
    jax.monitoring.register_event_listener(lambda event, **_: probe.record(event))
    if jax.config.jax_compilation_cache_dir and jax.config.jax_enable_compilation_cache:
        assert jax._src.compilation_cache.is_persistent_cache_enabled()
    # JAX's own cache is dropped by this call, and Hotstart must outlast it.
    jax._src.compilation_cache.reset_cache()
    probe.run(lambda: jax.jit(lambda x: x + 1)(X), lambda: X + 1)


def unloadable():
    """Stores intact entries that XLA will refuse, if SPOIL is set."""
    if os.environ.get("SPOIL"):
        jax._src.lib._jax.LoadedExecutable.serialize = lambda _: b"not an executable"
    probe.run(lambda: jax.jit(lambda x: x + 1)(X), lambda: X + 1)


def elsewhere():
    """Stands in for a machine with another CPU, or with another build of the same JAX."""
    import hotstart

    if cpu := os.environ.get("CPU"):
        hotstart.host = lambda: {"cpu": cpu}
    if library := os.environ.get("LIBRARY"):
        jax._src.lib._jax.__file__ = library
    probe.run(lambda: jax.jit(lambda x: x + 1)(X), lambda: X + 1)


def ranks():
    """One of two ranks that double an array which is spread over both."""
    rank = int(os.environ["RANK"])
    jax.config.update("jax_platforms", "cpu")
    # As on a GPU, JAX's key is to be the same for every rank.
    jax._src.cache_key._hash_accelerator_config = jax._src.cache_key._hash_devices
    if os.environ.get("COLLECTIVE"):
        from hotstart.adapters._jax import ranks

        ranks._PLATFORMS_THAT_COMPILE_ALONE = ()
    address = os.environ["COORDINATOR"]
    jax.config.update("jax_share_binary_between_hosts_timeout_ms", 60_000)
    jax.distributed.initialize(
        address, 2, rank, coordinator_bind_address=address, shutdown_timeout_seconds=60
    )
    client = jax._src.distributed.global_state.client
    sharding = NamedSharding(jax.sharding.Mesh(jax.devices(), "i"), PartitionSpec("i"))
    x = jax.make_array_from_callback(X.shape, sharding, lambda index: X[index])

    # The leader is the first to look, and a compile cannot end until both ranks are in it.
    count = probe.compiling

    def compile_with_a_collective(label):
        count(label)
        client.key_value_set(f"looked/{rank}", "yes")
        if os.environ.get("COLLECTIVE"):
            client.wait_at_barrier(label, 60_000)

    def call():
        if str(rank) != (leader := os.environ["LEADER"]):
            client.blocking_key_value_get(f"looked/{leader}", 60_000)
        executable = jax.jit(lambda x: x * 2).lower(x).compile()
        client.key_value_set(f"looked/{rank}", "yes", allow_overwrite=True)
        return executable(x).addressable_data(0)

    probe.compiling = compile_with_a_collective
    probe.run(call, lambda: np.split(X * 2, 2)[rank])


globals()[sys.argv[1]]()
