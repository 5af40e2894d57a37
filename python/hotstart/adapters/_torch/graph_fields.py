"""The named fields that describe a graph. Only what decides the result may be one.

The function's name is not among them, since it would cost hits.
"""

import os
import sys
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import hotstart
from hotstart.adapters import Hooks
from hotstart.adapters._torch.backends import backend_settings
from hotstart.adapters._torch.dropped_guards import UNGUARDED, dropped_guards
from hotstart.adapters._torch.extensions import Extensions
from hotstart.adapters._torch.inductor import CONFIG, CPP_BUILDER
from hotstart.adapters._torch.toolchain import Toolchain
from hotstart.adapters._triton.patches import patches as triton_patches
from hotstart.adapters._triton.settings import settings as triton_settings
from hotstart.adapters.kit.process import log

UNDESCRIBED = "undescribed"
"""The field that holds a random number, in place of what could not be described.

Inductor's own way to decline a graph would fail the jobs that package their graphs.
"""

_SUMMARY_LENGTH = 900
_MODES = ("max_autotune", "triton.cudagraphs", "freezing", "cpp_wrapper")


class GraphFields:
    def __init__(self, hooks: Hooks, toolchain: Toolchain) -> None:
        self._hooks = hooks
        self._torch = hooks.module("torch")
        self._toolchain = toolchain
        self._extensions = Extensions(hooks)

    def describe(
        self, details: Any, gm: Any, inputs: Sequence[object], tracing: dict[str, object] | None
    ) -> dict[str, Any]:
        """What JSON can hold. `details` is what Inductor hashes; see `Extensions` for the rest."""
        torch, config = self._torch, details.inductor_config
        tensors: list[Any] = [x for x in inputs if isinstance(x, torch.Tensor)]
        plain = _plain(config)
        fields: dict[str, Any] = {
            "operators": _summary(_operators(gm)),
            "constants": _summary(_constants(gm)),
            "shapes": _summary(map(_shape, tensors)),
            "options": _options(plain, self._hooks.module(CONFIG)),
            "settings": digest(repr(plain)),
            "default_dtype": str(torch.get_default_dtype()),
            "torch": f"{torch.__version__} #{details.torch_version.hex()[:12]}",
            "gpu": details.system_info.get("device", {}).get("name") or "",
        }
        # Graphs for a GPU are shared between hosts. If one holds C++, its entry names the ISA.
        if not tensors or any(x.device.type == "cpu" and x.dim() > 0 for x in tensors):
            fields |= self._cpu_fields()
            if config["cpp.threads"] < 1 and not config["cpp.dynamic_threads"]:
                fields["threads"] = str(torch.get_num_threads())  # It is written into the kernels.
        if details.fx_kwargs.get("is_backward"):  # The inputs that its code may overwrite.
            fields["donated"] = str(sys.modules["torch._inductor.utils"].get_donated_idxs() or [])
        on_gpu = fields["gpu"] or any(x.device.type != "cpu" for x in tensors)
        try:
            fields["backends"] = backend_settings()
            if unguarded := dropped_guards(gm, inputs, is_traced=tracing is None):
                fields[UNGUARDED] = _summary(unguarded)
            if "triton.knobs" in sys.modules and (on_gpu or config["cpu_backend"] == "triton"):
                fields["triton_variables"] = self._triton_variables()
            fields["python"] = self._extensions.describe(gm, inputs, tracing)
            if functions := self._extensions.called(gm):
                fields["functions"] = functions
        except Exception as error:
            fields[UNDESCRIBED] = [str(error), uuid.uuid4().hex]
            what = "a graph" if tracing is None else "the trace of a graph"
            log.info("hotstart: %s is not cached: %s", what, error)
            if not isinstance(error, TypeError):
                self._hooks.report_fault(error)
        return fields

    def held(self, gm: Any, inputs: Sequence[object]) -> Iterable[tuple[str, object]]:
        """The foreign code that a graph of Dynamo's holds, by its names."""
        return self._extensions.held(gm, inputs, is_traced=False)

    def compiler_state(self, operators: Iterable[str]) -> str:
        """Stands for what a graph with these custom operators would be lowered with right now."""
        try:
            held = [self._torch._library.utils.lookup_op(name) for name in operators]
            config = _plain(self._hooks.module(CONFIG).save_config_portable())
            config.pop("cpp.cxx", None)
            code = self._extensions.describe(None, held, None)
            return digest([repr(config), backend_settings(), code])
        except Exception as error:
            if not isinstance(error, TypeError):
                self._hooks.report_fault(error)
            return uuid.uuid4().hex

    def isa(self) -> str:
        """The one that is asked for. Which one Inductor chooses would cost the probes."""
        wish = os.environ.get("ATEN_CPU_CAPABILITY")
        return (wish or self._torch.backends.cpu.get_cpu_capability()).lower()

    def _triton_variables(self) -> dict[str, str]:
        """A graph carries its GPU binaries, and Inductor's key has Triton's version alone."""
        own = os.path.dirname(self._torch.__file__)
        return {
            name: value if isinstance(value, str) else digest(value)
            for name, value in (triton_settings() | triton_patches()).items()
            # Inductor points Triton to its own ptxas, once it has a kernel to compile.
            if not os.environ.get(name, "").startswith(f"{own}/")
        }

    def _cpu_fields(self) -> dict[str, str]:
        try:
            command = self._hooks.module(CPP_BUILDER).get_cpp_compiler()
        except RuntimeError:  # A graph may need no compiler.
            compiler = "none"
        else:
            identity = self._toolchain.identity(command)
            compiler = f"{identity['version']} {digest(identity)}"
        return {"isa": self.isa(), "host": digest(hotstart.host()), "compiler": compiler}


def _plain(config: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in sorted(config.items()) if isinstance(v, int | float | str | None)}


def _calls(gm: Any) -> list[Any]:
    nodes = gm.graph.nodes if gm is not None else ()
    return [node for node in nodes if node.op in ("call_function", "call_method")]


def _operators(gm: Any) -> list[str]:
    targets = (node.target for node in _calls(gm))
    return [t if isinstance(t, str) else getattr(t, "__name__", "?") for t in targets]


def _constants(gm: Any) -> list[str]:
    arguments = (each for node in _calls(gm) for each in (*node.args, *node.kwargs.values()))
    return [repr(each) for each in arguments if type(each) in (bool, int, float)]


def _shape(tensor: Any) -> str:
    # A symbol's name depends on the user's variables, which Inductor may leave out of its key.
    sizes = ",".join(str(size) if isinstance(size, int) else "?" for size in tensor.shape)
    return f"{str(tensor.dtype).removeprefix('torch.')}[{sizes}]"


def _options(config: dict[str, Any], module: Any) -> dict[str, str]:
    """Those that are not at their defaults. A variable can be what a mode's default is."""
    declared = getattr(module, "_config", {})
    return {
        name: repr(value)
        for name, value in config.items()
        if (value if name in _MODES else value != getattr(declared.get(name), "default", value))
    }


def _summary(words: Iterable[str]) -> str:
    """Short enough for `hotstart why` to show it, yet different whenever the words are."""
    text = " ".join(words)
    if len(text) <= _SUMMARY_LENGTH:
        return text
    return f"{text[:_SUMMARY_LENGTH]}... {digest(text)}"


def digest(value: Any) -> str:
    return "#" + hotstart.Key("torch.field", value=value).hex()[:32]
