"""Kernels are compiled for a GPU that need not be there, so the result is their code."""

from subjects.cupy_subject import SUBJECT

from kinds import Adapter, Edit, added, one_of

ADAPTER = Adapter(
    "cupy",
    SUBJECT,
    imports="import cupy",
    prelude="""
        import hashlib, os

        from cupy_without_gpu import module_of
        from hotstart.adapters.kit.audits import machine_code

        def binary(source, *options, **keywords):
            code, _ = machine_code(module_of(source, options, **keywords).binary)
            return hashlib.sha256(b"".join(code)).hexdigest()
    """,
    helpers=("cupy_without_gpu.py",),
    suite="ecosystem",
)


def _kernel(expression, before="", arguments=""):
    source = f"{before}\n__global__ void k(float* x) {{ x[0] = {expression}; }}"
    return f"def result(): return binary({source!r}, {arguments})"


_FOLDER = "'-I' + os.path.abspath('include')"
_CUB = """#include <cub/block/block_reduce.cuh>
using Sum = cub::BlockReduce<float, 64>;
__shared__ Sum::TempStorage room;"""

EDITS = [
    Edit("code", "kernel", _kernel("x[1] * $value")),
    Edit("code", "kernel that uses CUB", _kernel("Sum(room).Sum(x[1] * $value)", _CUB)),
    Edit("constant", "macro", _kernel("x[1] * N", arguments="'-DN=$value'")),
    Edit(
        "constant",
        "header",
        _kernel("x[1] * N", '#include "n.h"', _FOLDER),
        files={"include/n.h": "#define N $value"},
    ),
    Edit(
        "library",
        "header that another names by a macro",
        _kernel("x[1] * N", "#include <outer.h>", _FOLDER),
        files={
            "include/outer.h": "#define INNER <inner.h>\n#include INNER",
            "include/inner.h": "#define N $value",
        },
    ),
    Edit(
        "setting",
        "option",
        _kernel("x[1] / x[2]", arguments="*'$value'.split()"),
        added("--use_fast_math"),
    ),
    Edit(
        "setting",
        "architecture",
        _kernel("x[1] / x[2]"),
        one_of(80, 90),
        environment={"PROBE_ARCH": "$value"},
    ),
]
