"""What torch is doing, for the adapters of the compilers that it calls. Nothing is imported."""

import sys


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
