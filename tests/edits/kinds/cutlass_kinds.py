"""Kernels are compiled for a GPU that need not be there, so the result is the lowered module."""

from subjects.cutlass_subject import SUBJECT

from kinds import Adapter, Edit, added, one_of

ADAPTER = Adapter(
    "cutlass",
    SUBJECT,
    imports="import cutlass.cute",
    prelude="""
        import hashlib

        import cutlass
        from cutlass import compiler, cute

        def lowered(kernel, options="", stage=""):
            @cute.jit
            def launch(x: cute.Tensor):
                kernel(x).launch(grid=(1, 1, 1), block=(32, 1, 1))

            x = cute.runtime.make_fake_compact_tensor(cutlass.Float32, (32,))
            if stage:
                stage = getattr(compiler.ArtifactType, stage)
                made = cute.compile_to(stage, launch, x, options=options)
                return hashlib.sha256(compiler.serialize_compilation_artifact(made)).hexdigest()
            text = str(cute.compile(launch, x, options=options).ir_module)
            return hashlib.sha256(text.encode()).hexdigest()
    """,
    suite="ecosystem",
)


def _kernel(expression="x[0] * 3 + x[1]", before="", options="", after="", stage=""):
    return f"""
        {before}
        @cute.kernel
        def kernel(x: cute.Tensor):
            x[0] = {expression}

        def result():
            {after}
            return lowered(kernel, "{options}", "{stage}")
    """


EDITS = [
    Edit("code", "kernel", _kernel("x[0] * $value")),
    Edit("constant", "global", _kernel("x[0] * SCALE", before="SCALE = $value")),
    Edit(
        "library",
        "callee",
        _kernel("callee.scaled(x[0])", before="import callee"),
        files={"site-packages/callee.py": "def scaled(x): return x * $value"},
    ),
    Edit("setting", "optimization", _kernel(options="--opt-level $value"), one_of(0, 3)),
    Edit("setting", "ptxas", _kernel(options="--ptxas-options '-O$value'"), one_of(0, 3)),
    Edit("setting", "TVM FFI", _kernel(options="$value"), added("--enable-tvm-ffi")),
    Edit(
        "code",
        "a line's number, with line information",
        # The binary holds the time of its source.
        _kernel(
            before="$value",
            options="--generate-line-info",
            after="import os; os.utime(__file__, (0, 0))",
        ),
        added("\n"),
    ),
    Edit(
        "variable",
        "architecture",
        _kernel(),
        one_of("sm_80", "sm_90a"),
        environment={"CUTE_DSL_ARCH": "$value"},
    ),
    Edit("code", "staged kernel", _kernel("x[0] * $value", stage="Object")),
    Edit("setting", "stage", _kernel(stage="$value"), one_of("LlvmIr", "Object")),
    Edit(
        "setting",
        "staged ptxas",
        _kernel(options="--ptxas-options '-O$value'", stage="Object"),
        one_of(0, 3),
    ),
    Edit(
        "variable",
        "staged architecture",
        _kernel(stage="Object"),
        one_of("sm_80", "sm_90a"),
        environment={"CUTE_DSL_ARCH": "$value"},
    ),
]
