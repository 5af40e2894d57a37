"""The key of a frame: its code, and the state of the process that Dynamo reads for any frame."""

import importlib
import os
import sys
from types import FunctionType
from typing import Any

import hotstart
from hotstart.adapters import Hooks
from hotstart.adapters._torch.backends import backend_settings
from hotstart.adapters._torch.frames.facts import Frame
from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters._torch.frames.values import Describer, code_digest, digest
from hotstart.adapters._torch.inductor import CODECACHE
from hotstart.adapters.kit.foreign import one_search
from hotstart.adapters.kit.patches import Functions, Patches

_PATCHES = Patches()
_FUNCTIONS = Functions("torch._dynamo")
_SETTINGS = ("torch._dynamo.config", "torch.compiler.config")
_PLACES = frozenset({"base_dir", "debug_dir_root", "job_id", "log_file_name"})
_VARIABLES = ("PYTHONHASHSEED", "TORCHDYNAMO_", "TORCH_COMPILE_", "TORCH_DYNAMO_")
# With one of these, Dynamo does more with a trace than to run it.
_OTHER_WORK = (
    *("debug_backend_override", "debug_dynamo_config_override", "debug_inductor_config_override"),
    *("enable_cpp_symbolic_shape_guards", "replay_record_enabled", "repro_after"),
    *("verify_correctness", "_dynamic_shapes_spec"),
)


def attach(hooks: Hooks) -> None:
    hooks.when_each_imported(lambda name: name.startswith("torch._dynamo."), _FUNCTIONS.note)


def is_wanted(compiler: Any, hooks: Any, options: dict[str, Any]) -> bool:
    """Whether the frame goes to Inductor, for a program that asks for no more than the result."""
    torch = sys.modules["torch"]
    dynamo, logs = torch._dynamo, torch._logging._internal
    backend = dynamo.eval_frame.innermost_backend(compiler)
    wrapper = dynamo.repro.after_dynamo.WrapBackendDebug
    is_inductor = type(compiler) is wrapper and type(backend) is torch._TorchCompileInductorWrapper
    is_logged = logs.log_state.log_qname_to_level or logs.log_state.artifact_names
    is_debugged = os.environ.get(logs.TRACE_ENV_VAR) or os.environ.get("TORCH_COMPILE_DEBUG") == "1"
    return (
        is_inductor
        and not (is_logged or is_debugged or hooks.guard_export_fn)
        and not any(options.get(name) for name in ("export", "package", "distributed_state"))
        and not any(getattr(dynamo.config, name) for name in _OTHER_WORK)
        and not torch.compiler.config.force_disable_caches
        and torch._functorch.config.enable_autograd_cache
    )


def key_of(frame: Frame, compiler: Any, *, one_graph: bool) -> hotstart.Key:
    torch = sys.modules["torch"]
    backend = torch._dynamo.eval_frame.innermost_backend(compiler)
    cells = [cell for cell in frame.closure or () if _is_filled(cell)]
    return hotstart.Key(
        "torch.frame",
        function=frame.code.co_qualname,
        module=str(frame.globals.get("__name__")),
        code=code_digest(frame.code).hex(),
        # Many models come through the same wrappers, and a key has only so many variants.
        given=" ".join(map(_kind, (*frame.locals.values(), *(c.cell_contents for c in cells)))),
        options=digest((one_graph, backend.dynamic, Describer().whole(backend.config))).hex(),
        settings=digest(_settings()).hex(),
        patches=digest(Describer().whole(_patches())).hex(),
        state=digest(_state(torch)).hex(),
        backends=backend_settings(),
        torch=f"{torch.__version__} #{importlib.import_module(CODECACHE).torch_key().hex()[:12]}",
        numpy=getattr(sys.modules.get("numpy"), "__version__", ""),
        python=sys.version.split()[0],
    )


def obstacle_in_state() -> ObstacleError | None:
    """There is one if the frame is called within something that changes what operators do."""
    torch = sys.modules["torch"]
    functorch, autograd = torch._functorch.config, torch._dynamo.compiled_autograd
    modes = torch._dynamo.variables.torch_function.torch_function_mode_stack_state_mgr
    agreements = functorch._sync_cache_decision_cross_ranks, functorch._sync_decision_cross_ranks
    obstacles = {
        "a torch function mode": modes.stack,
        "a transform of torch.func": torch._C._functorch.peek_interpreter_stack(),
        "forward-mode differentiation": torch.autograd.forward_ad._current_level >= 0,
        "hooks for saved tensors": torch._C._autograd._top_saved_tensors_default_hooks(True),
        "compiled autograd": autograd.compiled_autograd_enabled,
        "compiled autograd's own frame": autograd.in_compiled_autograd_region,
        "an annotation of torch.fx": torch.fx.traceback._get_current_annotation(),
        "an agreement between ranks": any(agreements),
        "compile_on_one_rank": torch.fx.experimental.proxy_tensor._coor_enabled(),
    }
    found = (ObstacleError(f"it is called under {what}") for what in obstacles if obstacles[what])
    return next(found, None)


def _is_filled(cell: Any) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True


def _kind(value: Any) -> str:
    return str((value if type(value) is FunctionType else type(value)).__qualname__)


def _settings() -> object:
    describer = Describer()
    rows = [sys.modules[name]._get_dict(readonly_values=True) for name in _SETTINGS]
    values = [(k, describer.whole(v)) for row in rows for k, v in row.items() if k not in _PLACES]
    return values, sorted(item for item in os.environ.items() if item[0].startswith(_VARIABLES))


def _patches() -> list[tuple[str, object]]:
    """One that a trace runs keeps it from being stored, but an earlier trace knows of none."""
    names = sorted(name for name in list(sys.modules) if name.startswith("torch._dynamo."))
    with one_search():
        modules = (sys.modules[name] for name in names if name not in _SETTINGS)
        return [*_PATCHES.applied(modules), *_FUNCTIONS.changed()]


def _state(torch: Any) -> object:
    hooks = vars(torch.nn.modules.module).items()
    keys = torch._C._dispatch_tls_local_include_set(), torch._C._dispatch_tls_local_exclude_set()
    return (
        torch._C._dynamo.guards.GlobalStateGuard().__getstate__(),
        [each.raw_repr() for each in keys],
        torch._dynamo.utils._get_error_on_graph_break(),
        torch.is_inference_mode_enabled(),
        torch.is_anomaly_enabled(),
        str(torch.utils._device.CURRENT_DEVICE),
        torch.cuda.is_initialized() and (torch.cuda.current_device(), torch.cuda.get_device_name()),
        [len(v) for k, v in hooks if k.startswith("_global_") and isinstance(v, dict)],
        sys.flags.optimize,
    )
