"""torch_neuronx's `generate_neff`, which compiles a traced model."""

import atexit
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters import Hooks, MisfitError, Original
from hotstart.adapters._neuron import existing, scopes
from hotstart.adapters._neuron.request import STUB, Request, split_target, stable_hlo
from hotstart.adapters._neuron.routing import route
from hotstart.adapters._neuron.store import Job
from hotstart.adapters.kit.process import is_set
from hotstart.adapters.kit.xla import only_extracts_graphs

_PARAMETERS = ("hlo_artifacts", "compiler_workdir", "compiler_args", "inline_weights_to_neff")


def attach(hooks: Hooks, trace: Any) -> None:
    hooks.expect(trace, "setup_compiler_dirs")
    hooks.expect(trace, "NeffArtifacts")

    def generate_neff(original: Original, /, **arguments: Any) -> Any:
        # Inlined weights are in the NEFF but not in the HLO, and are not ours to spread.
        if arguments["inline_weights_to_neff"] or only_extracts_graphs() or is_set("disable"):
            return original(**arguments)
        return _cached(trace, original, arguments)

    route(hooks, trace, "generate_neff", _PARAMETERS, generate_neff, _provide_workdir)


def _cached(trace: Any, original: Original, arguments: dict[str, Any]) -> Any:
    artifacts, workdir, flags = (arguments[name] for name in _PARAMETERS[:3])
    module = artifacts.hlo_module
    named_target, other_flags = split_target(flags)
    request = Request(
        hlo=stable_hlo(module.SerializeToString(), type(module)),
        flags=other_flags,
        target=named_target or _default_target(trace),
        options={name: value for name, value in arguments.items() if name not in _PARAMETERS},
    )
    scope = scopes.current()
    neff, stub = os.path.join(workdir, "graph.neff"), Path(workdir, STUB)
    job = Job(scope.cache, request, Path(neff), stub)

    def find_existing() -> dict[str, bytes] | None:
        wanted = existing.Wanted(
            model_hash=lambda: _model_hash(module, flags),
            flags=flags,
            names_target=named_target is not None,
        )
        return existing.find(scope, scope.neuron_cache, request, wanted)

    def compile(claim: hotstart.Claim) -> Any:
        result = original(**arguments)
        if os.path.realpath(result.neff_filename) != os.path.realpath(neff):
            version = getattr(sys.modules.get("torch_neuronx"), "__version__", "as installed")
            return hotstart.UsageError(
                f"torch_neuronx {version} is incompatible with Hotstart's Neuron adapter: "
                f"hlo_compile put the NEFF at {result.neff_filename}, not at {neff}. "
                "Upgrade Hotstart, or set HOTSTART_DISABLE=1"
            )
        job.publish(claim, stub)
        return result

    def hit() -> Any:
        trace.setup_compiler_dirs(module, workdir, artifacts.constant_parameter_tensors, False)
        return trace.NeffArtifacts(neff)

    return job.run(find_existing, compile, hit)


def _default_target(trace: Any) -> str:
    for module in (trace, sys.modules.get("torch_neuronx.utils")):
        if ask := getattr(module, "get_platform_target", None):
            return str(ask())
    raise MisfitError("torch_neuronx does not say which chip it compiles for; pass --target")


def _model_hash(module: object, flags: Any) -> str:
    """As optimum-neuron names its entries."""
    text = str(module) + "".join(map(os.fsdecode, flags or ())).replace(" ", "")
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:20]


def _provide_workdir(arguments: dict[str, Any]) -> None:
    """The caller reads the NEFF from there at some later time, so it lasts until exit."""
    if arguments["compiler_workdir"] is None:
        workdir = arguments["compiler_workdir"] = tempfile.mkdtemp(prefix="hotstart-neuron-")
        atexit.register(_remove_workdir, workdir, os.getpid())


def _remove_workdir(workdir: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(workdir, ignore_errors=True)
