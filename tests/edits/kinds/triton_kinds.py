"""Kernels are compiled for a GPU that need not be there, so the result is their assembly."""

from importlib.metadata import distributions

from subjects.triton_subject import SUBJECT

from kinds import STANDARD_CHANGE, Adapter, Edit, added, one_of

ADAPTER = Adapter(
    "triton",
    SUBJECT,
    imports="import triton, triton.language, triton.compiler",
    prelude="""
        import hashlib

        import triton
        import triton.language as tl
        from triton.backends.compiler import GPUTarget
        from triton.compiler import ASTSource

        # It would put the names of the source and of temporary files into the binary.
        triton.knobs.compilation.disable_line_info = True

        def binary(kernel, target=("cuda", 90, 32), options=None, **constants):
            signature = {"out": "*fp32"} | dict.fromkeys(constants, "constexpr")
            source = ASTSource(kernel, signature, constants)
            compiled = triton.compile(source, GPUTarget(*target), options)
            return hashlib.sha256(compiled.kernel).hexdigest()
    """,
)


def _kernel(expression="x * 3 + 1", before="", arguments="", after=""):
    return f"""
        {before}
        @triton.jit
        def kernel(out):
            places = out + tl.arange(0, 1024)
            x = tl.load(places)
            tl.store(places, {expression})

        def result():
            {after}
            return binary(kernel, {arguments})
    """


# Triton 3.6 passes no bare module to a callee.
_IS_OLDEST = any(each.version.startswith("3.6.") for each in distributions(name="triton"))
_HANDED_ON = f"""
import config
config.SCALE = tl.constexpr($value)

@triton.jit
def reading(out, module: tl.constexpr):
    tl.store(out, module.SCALE)

@triton.jit
def passing(out):
    reading(out, {"tl.constexpr(config)" if _IS_OLDEST else "config"})

"""
_CALLEE = """
    import triton
    import triton.language as tl

    SCALE = tl.constexpr({scale})

    @triton.jit
    def scaled(x, offset: tl.constexpr = {offset}):
        return x * SCALE + offset + {literal}
"""


def _callee(scale=2, offset=2, literal=2):
    return _CALLEE.format(scale=scale, offset=offset, literal=literal)


_CALLER = _kernel("callee.scaled(x)", before="import callee")
_METHOD = """
        def scaled(x, _semantic=None):
            return x.__mul__($value, _semantic=_semantic)

        tl.tensor.scaled = tl.core.builtin(scaled)
"""
_REPLACED = """
        @triton.jit
        def combine(a, b):
            return a + b * $value

        tl.standard._sum_combine = combine
"""
_STAGE = """
        from triton.backends.nvidia.compiler import CUDABackend

        make_ptx = CUDABackend.make_ptx
        CUDABackend.make_ptx = lambda *given: make_ptx(*given).replace("ntid 128", "ntid $value")
"""
_READER = """
        import os

        @triton.constexpr_function
        def read():
            return int({})
"""

EDITS = [
    Edit("code", "kernel", _kernel("x * $value")),
    Edit("code", "callee", _CALLER, files={"callee.py": _callee(literal="$value")}),
    Edit("constant", "global", _kernel("x * SCALE", before="SCALE = tl.constexpr($value)")),
    Edit("constant", "callee's", _CALLER, files={"callee.py": _callee(scale="$value")}),
    Edit(
        "constant",
        "through a module",
        _kernel("x * callee.SCALE", before="import callee"),
        files={"callee.py": _callee(scale="$value")},
    ),
    Edit("default", "callee's parameter", _CALLER, files={"callee.py": _callee(offset="$value")}),
    Edit(
        "closure",
        "captured constant",
        """
        def make(scale):
            @triton.jit
            def kernel(out):
                tl.store(out, tl.load(out) * scale)
            return kernel

        def result():
            return binary(make(tl.constexpr($value)))
        """,
    ),
    Edit(
        "registration",
        "table of a constexpr function",
        """
        TILES = {}
        TILES["wide"] = $value

        @triton.constexpr_function
        def tile(name):
            return TILES[name]

        @triton.jit
        def kernel(out):
            tl.store(out, tile("wide"))

        def result():
            return binary(kernel)
        """,
    ),
    Edit(
        "registration",
        "method of tensors",
        _kernel("x.scaled()", before=_METHOD),
    ),
    Edit(
        "registration",
        "function that Triton's own call",
        _kernel("tl.softmax(x.to(tl.float32))", before=_REPLACED),
    ),
    Edit(
        "registration",
        "stage of the backend",
        _kernel("x * 7 + 1", before=_STAGE),
        one_of(32, 64),
    ),
    Edit(
        "variable",
        "read by a constexpr function",
        _kernel("x * read()", before=_READER.format("os.environ['TILE']")),
        environment={"TILE": "$value"},
    ),
    Edit(
        "setting",
        "of the standard library, for a constexpr function",
        _kernel(
            "x * read()",
            # Triton refuses a plain function that the code names.
            before=STANDARD_CHANGE + _READER.format("getattr(calendar, 'monthrange')(2001, 1)[1]"),
        ),
    ),
    Edit(
        "constant",
        "file of a constexpr function",
        _kernel("x * read()", before=_READER.format("open('tile').read()")),
        files={"tile": "$value"},
    ),
    Edit(
        "registration",
        "one of Triton's own functions as a patch",
        _kernel("x - 3", before="tl.tensor.__sub__ = tl.tensor.$value"),
        one_of("__sub__", "__mul__"),
    ),
    Edit(
        "code",
        "code object of one of Triton's own functions",
        _kernel(
            "x - 3",
            before="tl.tensor.__sub__.__wrapped__.__code__ = tl.tensor.$value.__wrapped__.__code__",
        ),
        one_of("__sub__", "__mul__"),
    ),
    Edit(
        "code",
        "text of one of Triton's own functions",
        _kernel(
            "tl.sigmoid(x)",
            before="tl.sigmoid._unsafe_update_src(tl.sigmoid.src.replace('1 / ', '$value / '))",
        ),
    ),
    Edit(
        "setting", "option", _kernel(arguments='options={"num_warps": $value}'), one_of(1, 2, 4, 8)
    ),
    Edit(
        "setting",
        "knob",
        _kernel(after="$value"),
        added("triton.knobs.nvidia.disable_ptxas_opt = True"),
    ),
    Edit(
        "setting",
        "knob kept from the environment",
        _kernel("x * 5 + 1", after="triton.knobs.propagate_env = False; $value"),
        added("triton.knobs.nvidia.disable_ptxas_opt = True"),
    ),
    Edit(
        "variable",
        "PTXAS_OPTIONS",
        _kernel(),
        one_of("-O0", "-O3"),
        environment={"PTXAS_OPTIONS": "$value"},
    ),
    Edit(
        "variable",
        "fusion",
        _kernel(),
        one_of(0, 1),
        environment={"TRITON_DEFAULT_FP_FUSION": "$value"},
    ),
    Edit(
        "library", "callee", _CALLER, files={"site-packages/callee.py": _callee(literal="$value")}
    ),
    Edit(
        "library",
        "setting of a module that is passed to a callee",
        _HANDED_ON + "def result(): return binary(passing)",
        files={"site-packages/config.py": ""},
    ),
    *(
        Edit(
            "library",
            f"setting in a {kind} that is an argument",
            _HANDED_ON + "config.tuning.SCALE = config.SCALE\n"
            "def result(): return binary(reading, module=config.tuning)",
            files={"site-packages/config.py": f"{keyword} tuning(): pass"},
        )
        for kind, keyword in (("class", "class"), ("function", "def"))
    ),
    Edit(
        "library",
        "setting of a module that is an argument",
        _HANDED_ON + "def result(): return binary(reading, module=config)",
        files={"site-packages/config.py": ""},
        is_cached=False,
    ),
]
