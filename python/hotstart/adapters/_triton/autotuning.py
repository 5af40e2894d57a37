"""The timings of `triton.autotune`, for kernels that ask for their results to be cached."""

from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._triton.keys import report_undescribed, toolchain_fields
from hotstart.adapters._triton.manager import Interceptor
from hotstart.adapters._triton.package import COMPILER, JIT, reason_for_own_cache
from hotstart.adapters._triton.source import describe
from hotstart.adapters.kit.torch_state import has_other_ranks


def attach(hooks: Hooks) -> None:
    autotuner = hooks.module("triton.runtime.autotuner")
    interceptor = Interceptor(hooks, autotuner)

    def check_disk_cache(
        original: Original, tuner: Any, tuning_key: Any, configs: Any, bench_fn: Any
    ) -> Any:
        def call() -> Any:
            return original(tuner, tuning_key, configs, bench_fn)

        if reason_for_own_cache(hooks):
            return interceptor.bypass(call)
        # Tuning runs the kernel. If that talks to other ranks, they must be running it too.
        max_wait = 0 if has_other_ranks() else None
        was_cached, _ = interceptor.run(
            call, lambda: _key(hooks, autotuner, tuner, tuning_key, configs), max_wait=max_wait
        )
        return was_cached

    parameters = ("self", "tuning_key", "configs", "bench_fn")
    hooks.wrap(autotuner.Autotuner, "check_disk_cache", check_disk_cache, parameters)


def _key(
    hooks: Hooks, autotuner: Any, tuner: Any, tuning_key: Any, configs: Any
) -> hotstart.Key | None:
    function = tuner.fn
    while not isinstance(function, hooks.module(JIT).JITFunction):
        function = function.fn
    driver = autotuner.driver.active
    backend = hooks.module(COMPILER).make_backend(driver.get_current_target())
    try:
        source, toolchain = describe(function), toolchain_fields(hooks, backend)
    except TypeError as error:
        report_undescribed(function.__name__, error)
        return None
    gpu = driver.get_device_interface().get_device_properties(driver.get_current_device())
    return hotstart.Key(
        "triton.autotune",
        function=function.__name__,
        source=source,
        arguments=repr(tuning_key),
        # The entry hands whole configurations back, so all that is in them counts.
        configs=[repr(vars(config)) for config in configs],
        gpu=gpu.name,
        multiprocessors=getattr(gpu, "multi_processor_count", None),  # A part of a GPU has fewer.
        **toolchain,
    )
