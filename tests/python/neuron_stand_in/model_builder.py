"""A user of the SDK, which imports its functions by name. Each returns the NEFF and the stub."""

import tempfile
from pathlib import Path

from libneuronxla.neuron_cc_wrapper import neuron_xla_compile_impl as compile_file
from libneuronxla.proto.hlo_pb2 import HloModuleProto
from torch_neuronx.xla_impl.trace import HloArtifacts, generate_neff


def trace(graph, flags=None, *, workdir=None, weights=None, id=0):
    with tempfile.TemporaryDirectory() as temporary:
        artifacts = HloArtifacts(HloModuleProto(graph, id), weights)
        result = generate_neff(artifacts, workdir or temporary, flags, weights is not None)
        neff = Path(result.neff_filename)
        return _text(neff), _text(neff.with_name("wrapped_neff.hlo"))


def jit(graph, flags=(), *, id=0, cache_key="123", wants_stub=True, **options):
    with tempfile.TemporaryDirectory() as temporary:
        hlo, neff, stub = (Path(temporary, name) for name in ("in.hlo", "out.neff", "out.hlo"))
        hlo.write_bytes(HloModuleProto(graph, id).SerializeToString())
        options["output_wrapped_neff"] = str(stub) if wants_stub else None
        assert compile_file(str(hlo), list(flags), str(neff), cache_key, **options) == 0
        return _text(neff), _text(stub)


def _text(path):
    return path.read_text() if path.exists() else None
