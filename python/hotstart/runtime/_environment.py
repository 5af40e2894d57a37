"""The flags and variables that a device's compiler may read."""

import os
import re
import shlex
from pathlib import Path

from hotstart.runtime._canonical import by_content, canonical_flags
from hotstart.runtime._flags import names_flag_file, split_flags

# Every variable with one of a device's prefixes counts unless it is known not to, so that a new one
# costs a miss at worst. Any other device than these is taken for a GPU.
_EVERY_DEVICE = ("XLA_", "PJRT_", "TF_XLA_")
_PREFIXES = {
    "CPU": (),
    "TPU": ("TPU_", "LIBTPU_", "MEGASCALE_", "MOSAIC_"),
    "NEURON": ("NEURON_", "NEURONX_", "NKI_"),
}
_GPU_PREFIXES = (
    "TF_",
    "NVIDIA_TF32_",
    "CUDNN_",
    "CUBLAS",
    "MIOPEN_",
    "HIPBLASLT_",
    "ROCBLAS_",
    "MOSAIC_",
    "TRITON_",
)
# PyTorch/XLA's switches of lowering that have no prefix.
_UNPREFIXED = (
    "CONVERT_SHLO_TO_SHARDY",
    "DISABLE_NUMERIC_CC_TOKEN",
    "ENABLE_COLLECTIVE_MATMUL_IN_MP",
    "EXPERIMENTAL_XLA_UNBOUNDED_DYNAMISM",
)
ANY_DEVICE = sum(_PREFIXES.values(), _EVERY_DEVICE + _GPU_PREFIXES + _UNPREFIXED)
"""How the name of a variable begins that may count for some device."""

_DO_NOT_COUNT = re.compile(
    r"""
    # Other fields of a key have these.
      XLA_FLAGS | LIBTPU_INIT_ARGS | NEURON_CC_FLAGS | \w+_LIBRARY_PATH
    | PJRT_DEVICE | NEURON_PLATFORM_TARGET_OVERRIDE
    # Logs, dumps, profiles and caches.
    | \w+_(LOG|LOGGING|DUMP|PROFILE|PROFILER|METRICS|VMODULE|INSPECT)(_\w+)?
    | \w+_CACHE_(SIZE|DIR|URL) | XLA_(PERSISTENT_CACHE|SAVE|FNTRACKER)_\w+ | TF_CPP_\w+
    | NEURON_(EXTRACT_GRAPHS_ONLY|PARALLEL_COMPILE\w*)
    # How the runtime starts, allocates and waits.
    | XLA_(PYTHON_CLIENT_\w+|CLIENT_MEM_FRACTION|REGISTER_INSTALLED_PLUGINS)
    | PJRT_(SELECT_DEFAULT_DEVICE|DYNAMIC_PLUGINS|NAMES_AND_LIBRARY_PATHS)
    | TF_(FORCE_GPU_ALLOW_GROWTH|GPU_ALLOCATOR) | TPU_(SKIP_MDS_QUERY|ML_PLATFORM\w*)
    | NEURON_RT_(EXEC_TIMEOUT|ASYNC_EXEC_\w+)
    # Which rank this is, and where the others are.
    | PJRT_LOCAL_PROCESS_\w+ | TF_CONFIG | MEGASCALE_(SLICE_ID|PORT|COORDINATOR_ADDRESS)
    | TPU_(NAME|IP_ADDRESS|HOSTNAME_OVERRIDE|PROCESS_(ADDRESSES|PORT))
    | TPU_(WORKER|VISIBLE|MESH_CONTROLLER)_\w+
    | NEURON_(RT_(VISIBLE_CORES|NUM_CORES|ROOT_COMM_ID)|PJRT_PROCESS\w+)
    # Other programs' settings and secrets, which a key would show to every reader of a remote.
    | TF_(VAR|TOKEN|CLI|GCS)_\w+ | \w+_(TOKEN|SECRET|PASSWORD|API_KEY)
    """,
    re.VERBOSE,
)
_DEVICE_FLAGS = {"TPU": "LIBTPU_INIT_ARGS", "NEURON": "NEURON_CC_FLAGS"}


def variables(family: str) -> dict[str, str]:
    """Those that count for a device such as `TPU`. One that names a file gives its content."""
    prefixes = _EVERY_DEVICE + _PREFIXES.get(family, _GPU_PREFIXES)
    return {
        name: by_content(name, os.environ[name])
        for name in sorted(os.environ)
        if name in _UNPREFIXED or (name.startswith(prefixes) and not _DO_NOT_COUNT.fullmatch(name))
    }


def set_natively() -> dict[bytes, bytes | None]:
    """The variables of any device that libc has otherwise than `os.environ`, as libc has them."""
    import ctypes

    prefixes = tuple(map(str.encode, ANY_DEVICE))
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    pairs = (e.partition(b"=") for e in list(iter(iter(entries).__next__, None)))
    native = {name: value for name, _, value in pairs if name.startswith(prefixes)}
    names = native.keys() | {name for name in os.environb if name.startswith(prefixes)}
    return {name: native.get(name) for name in names if native.get(name) != os.environb.get(name)}


def flags(family: str) -> dict[str, list[str]]:
    """The flags in each of that device's variables that has any."""
    names = filter(None, ["XLA_FLAGS", _DEVICE_FLAGS.get(family)])
    return {name: words for name in names if (words := _flags_in(name))}


def only_extracts_graphs() -> bool:
    """Whether `neuron_parallel_compile` has Neuron collect graphs, and return dummies for them."""
    return os.environ.get("NEURON_EXTRACT_GRAPHS_ONLY", "") not in ("", "0")


def xla_words() -> list[str]:
    """XLA_FLAGS as XLA reads it. Raises OSError or ValueError if XLA could not."""
    text = os.environ.get("XLA_FLAGS", "")
    return split_flags(os.fsdecode(Path(text).read_bytes()) if names_flag_file(text) else text)


def _flags_in(variable: str) -> list[str]:
    text = os.environ.get(variable, "")
    try:
        if variable == "XLA_FLAGS":
            return canonical_flags(xla_words())
        return canonical_flags((shlex.split if "NEURON" in variable else split_flags)(text))
    except (OSError, ValueError):  # Whatever the runtime makes of it, equal text means the same.
        return [text]
