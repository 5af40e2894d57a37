"""Kernels are compiled for a GPU that need not be there, so the result is the lowered module."""

from subjects.flydsl_subject import SUBJECT

from kinds import Adapter, Edit, one_of

ADAPTER = Adapter(
    "flydsl",
    SUBJECT,
    imports="import flydsl.compiler",
    prelude="""
        import hashlib, os, re, tempfile

        import flydsl.compiler as flyc
        import flydsl.expr as fx
        import torch
        from flydsl.compiler.llvm_options import llvm_options

        # So that each process is as on a new host.
        os.environ["FLYDSL_RUNTIME_CACHE_DIR"] = tempfile.mkdtemp()

        def binary(kernel, **hints):
            @flyc.jit
            def launch(x: fx.Tensor):
                kernel(x).launch(grid=(1, 1, 1), block=(64, 1, 1))

            launch.compile_hints = hints
            launch(torch.ones(64))
            (text,) = re.findall(r'bin = "(.*?)">', launch._last_compiled[1].ir)
            return hashlib.sha256(text.encode()).hexdigest()
    """,
    suite="ecosystem",
)


def _kernel(expression="x[0] / x[1]", before="", call="return binary(kernel)"):
    return f"""
        {before}
        @flyc.kernel
        def kernel(x: fx.Tensor):
            x[0] = {expression}

        def result():
            {call}
    """


_OPTION = "{'amdgpu-waitcnt-forcezero': $value}"

EDITS = [
    Edit("code", "kernel", _kernel("x[0] * $value.0")),
    Edit("constant", "global", _kernel("x[0] * SCALE", before="SCALE = $value.0")),
    Edit(
        "setting",
        "LLVM's option as a hint",
        _kernel(call=f"return binary(kernel, llvm_options={_OPTION})"),
        one_of(False, True),
    ),
    Edit(
        "setting",
        "LLVM's option round the call",
        _kernel(call=f"with llvm_options({_OPTION}): return binary(kernel)"),
        one_of(False, True),
    ),
    Edit(
        "variable",
        "architecture",
        _kernel(),
        one_of("gfx90a", "gfx942"),
        environment={"FLYDSL_GPU_ARCH": "$value"},
    ),
]
