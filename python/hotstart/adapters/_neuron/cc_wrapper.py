"""libneuronxla's `neuron_xla_compile_impl`, through which the stacks on XLA compile."""

import importlib
import os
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

_PARAMETERS = ("input_file", "compiler_flags", "output", "cache_key")
# The arguments that leave the result alone, or that the key has in another form.
_NOT_OPTIONS = {
    *_PARAMETERS,
    *("retry_failed_compilation", "use_cache", "cache_dir", "platform_target", "dump"),
    *("work_dir", "create_subdir", "output_wrapped_neff"),
}
_USUAL_OPTIONS = [("lazy", True), ("framework", "XLA")]


def attach(hooks: Hooks, module: Any) -> None:
    route(hooks, module, "neuron_xla_compile_impl", _PARAMETERS, _compile_impl)


def _compile_impl(original: Original, /, **arguments: Any) -> Any:
    if (
        not arguments.get("use_cache", True)
        # neuron_parallel_compile collects graphs in Neuron's layout, and compiles them there.
        or only_extracts_graphs()
        # A directory is a module with its weights.
        or not os.path.isfile(arguments["input_file"])
        or is_set("disable")
    ):
        return original(**arguments)

    request = _request(arguments)
    scope = scopes.current()
    place = arguments.get("cache_dir") or scope.neuron_cache
    wanted_stub = arguments.get("output_wrapped_neff")
    stub = Path(wanted_stub) if wanted_stub else None
    has_name = arguments["cache_key"] is not None
    wanted = existing.Wanted(
        model_hash=lambda: str(arguments["cache_key"]),
        flags=[f"--target={request.target}", *request.flags],
        names_target=True,
        # The hash is the caller's, and may stand for anything.
        is_same_hlo=lambda hlo: stable_hlo(hlo, _hlo_type()) == request.hlo,
    )

    def find_existing() -> dict[str, bytes] | None:
        return existing.find(scope, place, request, wanted) if has_name else None

    def add_to_neurons(entry: hotstart.Entry) -> None:
        if has_name:
            existing.add(place, request, wanted, Path(arguments["input_file"]).read_bytes(), entry)

    job = Job(scope.cache, request, Path(arguments["output"]), stub, add_to_neurons)

    def compile(claim: hotstart.Claim) -> Any:
        changes = {}
        if "cache_dir" in arguments:
            # An empty cache of its own has no dead process's lock to wait for, and no failure to
            # repeat. S3 stays, as only Neuron can look there.
            url = existing.neuron_cache(place)
            changes["cache_dir"] = url if scopes.is_url(url) else str(claim.scratch / "cache")
        if "output_wrapped_neff" in arguments and stub is None:
            changes["output_wrapped_neff"] = str(claim.scratch / STUB)  # The next caller may ask.
        result = original(**arguments | changes)
        if not (isinstance(result, int) and result != 0):  # An eager compile's exit status.
            made = changes.get("output_wrapped_neff", stub)
            job.publish(claim, Path(made) if made else None)
        return result

    return job.run(find_existing, compile, hit=lambda: 0)


def _request(arguments: dict[str, Any]) -> Request:
    named_target, flags = split_target(arguments["compiler_flags"])
    target = named_target or arguments.get("platform_target")
    if not target:
        raise MisfitError("libneuronxla does not say which chip it compiles for; pass --target")
    return Request(
        hlo=stable_hlo(Path(arguments["input_file"]).read_bytes(), _hlo_type()),
        flags=flags,
        target=target,
        options={
            name: value
            for name, value in arguments.items()
            if name not in _NOT_OPTIONS and (name, value) not in _USUAL_OPTIONS
        },
    )


def _hlo_type() -> Any:
    try:
        return importlib.import_module("libneuronxla.proto.hlo_pb2").HloModuleProto
    except Exception:
        return None
