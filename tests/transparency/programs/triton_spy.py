"""Reports the kernels that Triton really compiles, and stands in for the GPU."""

import triton
import witness
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


class _Driver:
    """Enough for a compile that names no target."""

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0


_make_ir = ASTSource.make_ir


@witness.spy_on(_make_ir)
def make_ir(source, *args, **kwargs):
    reason = "error"
    try:
        module = _make_ir(source, *args, **kwargs)
        reason = "switched off" if triton.knobs.compilation.always_compile else ""
        return module
    finally:
        witness.compiled(source.name, reason)


ASTSource.make_ir = make_ir
if not any(backend.driver.is_active() for backend in triton.backends.backends.values()):
    triton.runtime.driver.set_active(_Driver())
