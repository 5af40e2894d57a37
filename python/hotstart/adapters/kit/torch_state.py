"""What torch is doing, for the adapters of the compilers that it calls. Nothing is imported."""

import os
import sys

_RANK_COUNTS = ("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS")


def is_packaging_kernels() -> bool:
    """Whether `torch.compiler.precompile` packs the kernels' files, or has unpacked some."""
    packages = sys.modules.get("torch.compiler._runtime_cache")
    return packages is not None and bool(
        packages.capturing()
        or packages.has_frozen_cpp_kernels()
        or packages._imported_triton_runtime
    )


def has_process_group() -> bool:
    """Whether this process is one rank of a torch.distributed job."""
    distributed = sys.modules.get("torch.distributed")
    return bool(distributed and distributed.is_available() and distributed.is_initialized())


def has_other_ranks() -> bool:
    """Whether it is, or its launcher has started other ranks that it may yet join."""
    counts = (os.environ.get(name, "1") for name in _RANK_COUNTS)
    return has_process_group() or any(count not in ("", "1") for count in counts)
