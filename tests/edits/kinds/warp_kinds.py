"""Kernels run on the CPU."""

from subjects.warp_subject import SUBJECT

from kinds import Adapter, Edit, one_of

ADAPTER = Adapter(
    "warp",
    SUBJECT,
    imports="import warp",
    prelude="""
        import os, tempfile

        import warp as wp

        # So that each process is as on a new host.
        wp.config.kernel_cache_dir = tempfile.mkdtemp()
        wp.config.enable_backward = False

        def launched(kernel):
            x = wp.ones(1, dtype=float, device="cpu")
            wp.launch(kernel, dim=1, inputs=[x], device="cpu")
            return x.numpy()
    """,
    suite="ecosystem",
)


def _kernel(expression, before=""):
    return f"""
        {before}
        @wp.kernel
        def kernel(x: wp.array(dtype=float)):
            x[0] = {expression}

        def result():
            return launched(kernel)
    """


_NATIVE = """
        {}

        @wp.func_native({!r})
        def native() -> float: ...
"""
_FLAGS = "wp.set_module_options({{'cpu_compiler_flags': {}}})"

EDITS = [
    Edit("code", "kernel", _kernel("x[0] * $value.0")),
    Edit("constant", "global", _kernel("x[0] * SCALE", before="SCALE = $value.0")),
    Edit("code", "native snippet", _kernel("native()", _NATIVE.format("", "return $value;"))),
    Edit(
        "setting",
        "compiler's flag",
        _kernel("native()", _NATIVE.format(_FLAGS.format("'-DMY_TILE=$value'"), "return MY_TILE;")),
    ),
    Edit(
        "constant",
        "header",
        _kernel(
            "native()",
            _NATIVE.format(_FLAGS.format("f'-I{os.getcwd()}/include'"), '#include "n.h"\n'),
        ),
        files={"include/n.h": "return $value;"},
    ),
    Edit(
        "setting",
        "mode",
        _kernel(
            "native()",
            _NATIVE.format(
                "wp.config.mode = '$value'", "#ifdef NDEBUG\nreturn 1;\n#endif\nreturn 2;"
            ),
        ),
        one_of("debug", "release"),
    ),
]
