"""`torch.compiler.precompile`, which packs the files in Triton's and Inductor's directories."""

import sys


def is_packaging_kernels() -> bool:
    """Whether it is capturing those files, or has put a package's files there."""
    packages = sys.modules.get("torch.compiler._runtime_cache")
    return packages is not None and bool(
        packages.capturing()
        or packages.has_frozen_cpp_kernels()
        or packages._imported_triton_runtime
    )
