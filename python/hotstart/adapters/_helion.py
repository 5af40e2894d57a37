"""The configurations that Helion's autotuner chooses. See docs/reference/other-jits.md."""

import contextvars
import dataclasses
import json
import os
import re
import sys
from typing import Any, NamedTuple

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit.code import Walk, library_named
from hotstart.adapters.kit.files import ensure_file
from hotstart.adapters.kit.leases import Leases
from hotstart.adapters.kit.process import log
from hotstart.adapters.kit.scoped import set_variable
from hotstart.adapters.kit.torch_state import has_other_ranks
from hotstart.runtime import fingerprint

_COMPILERS = {"triton": "triton", "tileir": "triton", "cute": "cutlass", "pallas": "jax"}
# Settings and variables that say what is shown or kept, and how fast a search goes.
_IDLE = re.compile(
    r"(.*_)?(logs?|print|cache|dump|progress_bar|ignore_warnings|origin_lines|origins|random_seed"
    r"|force_autotune|precompile_jobs|autotuner_fn|llm)(_.*)?",
    re.IGNORECASE,
)
# Helion names a function among the arguments by its address. The generated code has its body.
_CODE_OBJECT = re.compile(r'<code object \S+ at 0x\w+, file ".*?", line \d+>')
# Marks a file in Helion's directory as a copy of an entry. Its name covers less than the key does.
_MARK = "hotstart"


class _Tuning(NamedTuple):
    tuner: object
    key: hotstart.Key
    code: str


_tuning = contextvars.ContextVar[_Tuning | None]("hotstart.helion.tuning", default=None)


def attach(hooks: Hooks) -> None:
    hooks.feature("tuning", _attach, tested=("1.6.1",))


def _attach(hooks: Hooks) -> None:
    local = hooks.module("helion.autotuner.local_cache")
    base = hooks.module("helion.autotuner.base_cache")
    kinds = [hooks.expect(local, f"{kind}AutotuneCache") for kind in ("Local", "StrictLocal")]
    hooks.expect(kinds[0], "_get_local_cache_path")
    leases = Leases()

    def autotune(original: Original, tuner: Any, **options: Any) -> Any:
        tuning = None
        if type(tuner) in kinds and tuner._search_policy_allows_cache_io():
            tuning = None if base.should_skip_cache() else _describe(tuner, base)
        with set_variable(_tuning, tuning), leases.scope():
            return original(tuner, **options)

    def get(original: Original, tuner: Any) -> Any:
        if (tuning := _tuning_of(tuner)) is None:
            return original(tuner)
        if _MARK not in _record(tuner) and (own := original(tuner)) is not None:
            return own
        # Tuning runs the kernel. If that talks to other ranks, they must be running it too.
        max_wait = 0 if has_other_ranks() else None
        entry = leases.look_up(hooks.cache.for_adapter("helion"), tuning.key, max_wait=max_wait)
        return None if entry is None else local.Config.from_json(entry.text("config"))

    def put(original: Original, tuner: Any, config: Any) -> None:
        original(tuner, config)
        if tuning := _tuning_of(tuner):
            files = hotstart.Files(
                {"config": config.to_json().encode(), "code": tuning.code.encode()},
                # Timings choose the configuration, so an audit asks only what it was chosen for.
                compare_with=lambda name, stored, fresh: name == "config" or stored == fresh,
            )
            leases.publish(hooks.cache.for_adapter("helion"), tuning.key, files)
            record = _record(tuner) | {_MARK: True}
            ensure_file(tuner._get_local_cache_path(), json.dumps(record, indent=2).encode())

    hooks.wrap(base.AutotuneCacheBase, "autotune", autotune, ("self", "skip_cache"))
    hooks.wrap(kinds[0], "get", get, ("self",))
    hooks.wrap(kinds[0], "put", put, ("self", "config"))


def _tuning_of(tuner: object) -> _Tuning | None:
    """A search may look in other caches of Helion's, for configurations to start from."""
    tuning = _tuning.get()
    return tuning if tuning and tuning.tuner is tuner else None


def _record(tuner: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(tuner._get_local_cache_path().read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def _describe(tuner: Any, base: Any) -> _Tuning | None:
    """Helion's key has the kernel's text, but not what that calls or reads, nor the libraries."""
    kernel, settings = tuner.kernel, tuner.autotuner.settings
    cases = [bound for bound, _ in getattr(tuner.args, "cases", [(kernel, None)])]
    try:
        code = "".join(
            each.to_code(each.config_spec.default_config(), output_origin_lines=False)
            for each in cases
        )
        chosen = {
            field.name: Walk.field_of(getattr(settings, field.name))
            for field in dataclasses.fields(settings)
            if not _IDLE.fullmatch(field.name)
        }
    except Exception as error:
        log.info("hotstart: the tuning of %s is not cached: %s", kernel.kernel.name, error)
        return None
    own = {name: _CODE_OBJECT.sub("", repr(value)) for name, value in vars(tuner.key).items()}
    del own["kernel_source_hash"]
    compilers = filter(None, ["torch", _COMPILERS.get(settings.backend)])
    key = hotstart.Key(
        "helion.config",
        code=code,
        settings=chosen,
        variables={
            name: hotstart.Key("variable", value=value).hex()
            for name, value in os.environ.items()
            if name.startswith("HELION_") and not _IDLE.fullmatch(name)
        },
        device=_device(kernel.env.device),
        helion=library_named("helion") or base.helion_key(),
        libraries={n: library_named(n) or __import__(n).__version__ for n in compilers},
        **own,
    )
    return _Tuning(tuner, key, code)


def _device(device: Any) -> object:
    """Helion has one name for every H100, for every part of one, and for every TPU."""
    if device.type == "tpu":
        return [fingerprint("TPU")[name] for name in ("chip", "libraries")]
    if device.type == "cuda":
        gpu = sys.modules["torch"].cuda.get_device_properties(device)
        return [gpu.name, gpu.multi_processor_count]
    return hotstart.host() if device.type == "cpu" else device.type
