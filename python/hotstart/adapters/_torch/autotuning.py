"""What Inductor learns by timing: each Triton kernel's best configuration, and operators' timings.

Neither takes a lease. A kernel is looked up when it is compiled but tuned at its first launch, and
operators are timed inside their graph's lease.
"""

import contextvars
import functools
import json
import os
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.inductor import CODECACHE, caches_are_disabled
from hotstart.adapters.kit.scoped import set_variable

_RESULT = "result.json"


def attach(hooks: Hooks) -> None:
    _BestConfigs(hooks)
    _Timings(hooks)


class _BestConfigs:
    """Inductor pickles these cache objects into graphs, so their class is hooked, not replaced.

    For the same reason a path may lie in the directory of another machine, and is never written.
    """

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        wrap = functools.partial(hooks.wrap_later, "torch._inductor.runtime.autotune_cache")
        wrap("LocalAutotuneCache._backend_get", self._get, ("self", "key"))
        wrap("LocalAutotuneCache._backend_put", self._put, ("self", "key", "data"))

    def _get(self, original: Original, cache: object, key: str) -> object:
        if (entry := self._hooks.cache.get(self._key(key))) is not None:
            return bytes(entry[_RESULT])
        try:
            data = original(cache, key)  # `load_cache_artifacts` may have put it there.
            json.loads(data or b"")
        except (OSError, ValueError):
            return None
        return data

    def _put(self, _original: Original, _cache: object, key: str, data: bytes) -> None:
        seconds = json.loads(data).get("time_taken_ms", 0) / 1000
        self._hooks.cache.put(self._key(key), hotstart.Files({_RESULT: data}, compile_time=seconds))

    @staticmethod
    def _key(path: str) -> hotstart.Key:
        # The name hashes torch and the kernel's source, which states Triton's hash and the GPU's
        # properties. A compile worker could not ask the GPU for more.
        return hotstart.Key("torch.autotune", function=os.fsencode(os.path.basename(path)))


class _Timings:
    """Inductor reads and rewrites one file of all timings. Here each question has its own part."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._question = contextvars.ContextVar[hotstart.Key | None]("question", default=None)
        wrap = functools.partial(hooks.wrap_later, CODECACHE)
        wrap("PersistentCache.lookup", self._look_up_choices, ("self", "choices", "op", "inputs"))
        wrap("LocalCache.lookup", self._use_value, ("self", "keys"))
        wrap("LocalCache.set_value", self._use_value, ("self", "keys", "value"))
        wrap("CacheBase.get_local_cache", self._read, ("self",))
        wrap("CacheBase.update_local_cache", self._write, ("self", "local_cache"))

    def _look_up_choices(
        self,
        original: Original,
        cache: Any,
        choices: object,
        op: str,
        inputs: str,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        with set_variable(self._question, self._key(cache, op, inputs)):
            return original(cache, choices, op, inputs, *args, **kwargs)

    def _use_value(self, original: Original, cache: Any, *keys: str, **kwargs: Any) -> Any:
        with set_variable(self._question, self._key(cache, "value", str(keys[0]))):
            return original(cache, *keys, **kwargs)

    def _read(self, original: Original, cache: object) -> Any:
        if (key := self._question.get()) is None:
            return original(cache)
        entry = self._hooks.cache.get(key)
        return {} if entry is None else json.loads(entry.text(_RESULT))

    def _write(self, original: Original, cache: object, local_cache: object) -> None:
        if (key := self._question.get()) is None:
            original(cache, local_cache)
        else:
            self._hooks.cache.put(key, {_RESULT: json.dumps(local_cache).encode()})

    def _key(self, cache: Any, function: str, inputs: str) -> hotstart.Key | None:
        if caches_are_disabled(self._hooks):
            return None
        on_gpu = "device" in cache.system and "'cpu'" not in inputs
        return hotstart.Key(
            "torch.timings",
            function=function,
            inputs=inputs,
            system=cache.system,
            host=None if on_gpu else hotstart.host(),
            torch=str(self._hooks.module("torch").__version__),
        )
