"""Each function has `cache=True`. Numba's own cache overlooks most of these changes."""

from subjects.numba_subject import SUBJECT

from kinds import STANDARD_CHANGE, STANDARD_VALUE, Adapter, Edit, added, one_of

ADAPTER = Adapter(
    "numba",
    SUBJECT,
    imports="import numba; numba.core.registry.cpu_target.target_context.refresh()",
    prelude="""
        import numba
        import numpy as np
        from numba import extending, njit, types

        cached = njit(cache=True)

        def outcome(function, *arguments):
            try:
                return repr(function(*arguments))
            except Exception as error:
                return type(error).__name__
    """,
)


def _program(expression, *before, argument="3", decorator="cached"):
    lines = [*before, f"function = {decorator}(lambda x: {expression})"]
    return "\n".join([*lines, f"def result(): return outcome(function, {argument})", ""])


def _callee(scale=2, offset=2, literal=2):
    return f"""
        from numba import njit

        SCALE = {scale}

        @njit(cache=True)
        def scaled(x, offset={offset}):
            return x * SCALE + offset + {literal}
    """


_CALLER = _program("callee.scaled(x)", "import callee")
_STUB = "def stub(x): pass"
_TILE = {"TILE": "$value"}
_READER = """
import os

@extending.overload(stub)
def typed(x):
    tile = int(os.environ["TILE"])
    return lambda x: tile
"""
_CONFIG = """
import numba
from config import inner

def __getattr__(name): return getattr(inner, name.removeprefix("LAZY_"))

@numba.njit
def tile(): return TILE
"""
# With an object, only the code counts that a profiler has seen.
_IMPLEMENTATIONS = """
import numba, types

options = types.SimpleNamespace(is_on=True)

@numba.njit
def tile(): return TILE

def reads(x): return TILE
def calls(x): return tile()
def choose(function): return options.is_on and function
"""
_HANDED_ON = {
    "given another name": ["read()", "@njit\ndef read(): m = config; return m.TILE"],
    "given to getattr": ["getattr(config, NAME)", "NAME = 'TILE'"],
    "passed to a callee": ["read(config)", "read = njit(lambda m: m.TILE)"],
    "returned by a callee": ["chosen().inner.TILE", "chosen = njit(lambda: config)"],
    "asked for a callee": ["read(config)", "read = njit(lambda m: m.tile())"],
    "asked for a computed value": ["read(config)", "read = njit(lambda m: m.LAZY_TILE)"],
    "passed to a callee that was compiled earlier": [
        "read(config)",
        "read = njit(lambda m: m.TILE); njit(lambda: read(config))(); config.TILE = 0",
    ],
    "NumPy": ["read(np)", "np.pi = config.TILE; read = njit(lambda m: m.pi)"],
}
_BEYOND = _program("x[2]", argument="np.zeros(4)[:1]")
_JITCLASS = """
@numba.experimental.jitclass([("n", types.int64)])
class Box:
    def __init__(self, n): self.n = n
    def get(self): return self.n * $value
"""
_INTRINSIC = """
@extending.intrinsic
def constant(typing):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, $value)
"""
_LOWERING = """
extending.type_callable(stub)(lambda context: lambda x: types.int64)
extending.lower_builtin(stub, types.int64)(lambda c, *_: c.get_constant(types.int64, $value))
"""
_REWRITE = """
from numba.core import ir, rewrites

@rewrites.register_rewrite("before-inference")
class Replace(rewrites.Rewrite):
    def match(self, func_ir, block, typemap, calltypes):
        values = (each.value for each in block.find_insts(ir.Assign))
        self.block = block
        self.found = [v for v in values if isinstance(v, ir.Const) and v.value == 1000]
        return bool(self.found)

    def apply(self):
        self.found[0].value = $value
        return self.block
"""
_PARALLEL_SUM = "numba.parfors.parfor.swap_functions_map['sum', 'numpy']"

EDITS = [
    Edit("code", "function", _program("x * $value")),
    Edit("code", "callee", _CALLER, files={"callee.py": _callee(literal="$value")}),
    Edit("code", "jitclass", _program("Box(x).get()", _JITCLASS)),
    Edit("code", "ufunc", _program("u(x)", "u = numba.vectorize(lambda x: x * $value)")),
    Edit(
        "code",
        "stencil",
        _program("s(x)[0]", "s = numba.stencil(lambda a: a[0] * $value)", argument="np.ones(1)"),
    ),
    Edit("code", "argument", _program("x()", argument="njit(lambda: $value)")),
    Edit("constant", "global", _program("x * K", "K = $value")),
    Edit("constant", "callee's", _CALLER, files={"callee.py": _callee(scale="$value")}),
    Edit(
        "constant",
        "through a module",
        _program("callee.SCALE", "import callee"),
        files={"callee.py": _callee(scale="$value")},
    ),
    Edit("constant", "array", _program("A[x]", "A = np.array([0, 0, 0, $value])")),
    Edit(
        "constant", "enum", _program("E.A.value", "import enum", "class E(enum.Enum): A = $value")
    ),
    Edit("default", "callee's", _CALLER, files={"callee.py": _callee(offset="$value")}),
    Edit("closure", "number", _program("g()", "g = (lambda k: njit(lambda: k))($value)")),
    Edit(
        "closure",
        "function",
        _program("g()", "g = (lambda h: njit(lambda: h()))(njit(lambda: $value))"),
    ),
    Edit(
        "registration",
        "overload",
        _program("stub(x)", _STUB, "extending.overload(stub)(lambda x: lambda x: $value)"),
    ),
    Edit(
        "registration",
        "method of integers",
        _program(
            "x.m()", "extending.overload_method(types.Integer, 'm')(lambda x: lambda x: $value)"
        ),
    ),
    Edit("registration", "intrinsic", _program("constant()", _INTRINSIC)),
    Edit("registration", "lowering", _program("stub(x)", _STUB, _LOWERING)),
    Edit("registration", "rewrite", _program("x + 1000", _REWRITE)),
    Edit(
        "registration",
        "kept result",
        _program(
            "stub(x)",
            *(_STUB, "import functools", "K = $value", "k = functools.cache(lambda: K)"),
            *("k(); K = 0", "extending.overload(stub)(lambda x: (lambda n: lambda x: n)(k()))"),
        ),
    ),
    Edit(
        "registration",
        "attribute of a compiled function",
        _program(
            "stub(x)",
            *(_STUB, "g = njit(lambda: 0)", "g.k = $value"),
            "extending.overload(stub)(lambda x: (lambda n: lambda x: n)(g.k))",
        ),
    ),
    Edit(
        "registration",
        "table of a pass",
        _program(
            "np.sum(x)",
            "import numba.parfors.parfor",
            f"{_PARALLEL_SUM} = lambda *_: lambda a: $value.0",
            argument="np.ones(2)",
            decorator="njit(cache=True, parallel=True)",
        ),
    ),
    Edit(
        "setting",
        "error model",
        _program("1 / x", argument="0.0", decorator="njit(cache=True, error_model='$value')"),
        one_of("python", "numpy"),
    ),
    Edit(
        "setting",
        "callee's locals",
        _program(
            "g(x)",
            "def g(x):\n    y = x / 7\n    return y",
            "g = njit(locals={'y': types.$value})(g)",
        ),
        one_of("float32", "float64"),
    ),
    Edit(
        "setting",
        "callee's signature",
        _program("g(x)", "g = njit('$value')(lambda x: x)", argument="0.5"),
        one_of("i8(i8)", "f8(f8)"),
    ),
    Edit("setting", "numba.config", "$value\n" + _BEYOND, added("numba.config.BOUNDSCHECK = 1")),
    Edit("variable", "bounds", _BEYOND, one_of(0, 1), environment={"NUMBA_BOUNDSCHECK": "$value"}),
    Edit(
        "variable",
        "threads",
        _program("numba.set_num_threads(x)", argument="2"),
        one_of(1, 2),
        environment={"NUMBA_NUM_THREADS": "$value"},
        is_cached=False,  # Its code holds the address of the thread pool's function.
    ),
    Edit(
        "variable",
        "limit on threads",
        _program("snt_check(x)", "from numba.np.ufunc.parallel import snt_check", argument="2"),
        one_of(1, 2),
        environment={"NUMBA_NUM_THREADS": "$value"},
    ),
    Edit("variable", "read by an overload", _program("stub(x)", _STUB, _READER), environment=_TILE),
    Edit(
        "variable",
        "read by an overload for an earlier function",
        _program("stub(x)", _STUB, _READER, "njit(lambda x: stub(x))(3)"),
        environment=_TILE,
    ),
    Edit(
        "variable",
        "read by an overload for a cached callee",
        _program("g(x)", _STUB, _READER, "g = cached(lambda x: stub(x))", "g(3)"),
        environment=_TILE,
    ),
    Edit(
        "constant",
        "file that a lowering reads",
        _program("stub(x)", _STUB, _LOWERING.replace("$value", "int(open('tile').read())")),
        files={"tile": "$value"},
    ),
    Edit(
        "constant",
        "open file that an overload reads",
        _program(
            "stub(x)",
            *(_STUB, "file = open('tile')"),
            _READER.replace('os.environ["TILE"]', "file.seek(0) or file.read()"),
        ),
        files={"tile": "$value"},
    ),
    Edit(
        "library",
        "behind the helper of an overload",
        _program(
            "stub(x)",
            *(_STUB, "import helper"),
            "extending.overload(stub)(lambda x: helper.implement())",
        ),
        files={
            "site-packages/helper.py": "import deep\ndef implement(): return g()\n"
            "def g(): return deep.implement()",
            "site-packages/deep.py": "def implement(): return lambda x: $value",
        },
    ),
    Edit(
        "setting",
        "of a library that helps an overload",
        _program(
            "stub(x)",
            *(_STUB, "import helper", "helper.config.tile = $value"),
            "extending.overload(stub)(lambda x: helper.implement())",
        ),
        files={
            "site-packages/helper.py": "import os, types\n"
            "config, process = types.SimpleNamespace(), types.SimpleNamespace(id=os.times())\n"
            "def complain(): raise ValueError(process)\n"
            "def implement():\n tile = config.tile or complain()\n return lambda x: tile"
        },
    ),
    Edit(
        "setting",
        "of the standard library, for an overload",
        _program(
            "stub(x)",
            *(_STUB, STANDARD_CHANGE),
            _READER.replace('os.environ["TILE"]', STANDARD_VALUE),
        ),
    ),
    *(
        Edit(
            "library",
            f"setting of a module that is {how}",
            _program(
                expression, "import config", "config.inner.TILE = config.TILE = $value", *rest
            ),
            files={
                "site-packages/config/__init__.py": _CONFIG,
                "site-packages/config/inner.py": "",
            },
        )
        for how, (expression, *rest) in _HANDED_ON.items()
    ),
    Edit(
        "library",
        "member of an enumeration that a variable sets",
        _program("config.Tile.ROWS.value", "import config"),
        files={
            "site-packages/config.py": "import enum, os\n"
            "class Tile(enum.Enum): ROWS = int(os.environ['TILE'])"
        },
        environment=_TILE,
    ),
    *(
        Edit(
            "library",
            f"setting that is read {how}",
            _program(
                "stub(x)",
                *(_STUB, "import helper", "helper.TILE = $value", before),
                f"extending.overload(stub)(lambda x: helper.choose(helper.{implementation}))",
            ),
            files={"site-packages/helper.py": _IMPLEMENTATIONS},
            is_cached=not before,
        )
        for how, implementation, before in [
            ("by a function that an overload returns", "reads", ""),
            ("by that function's callee", "calls", ""),
            ("by that callee at an earlier time", "calls", "helper.tile(); helper.TILE = 0"),
        ]
    ),
    Edit("library", "callee", _CALLER, files={"site-packages/callee.py": _callee(scale="$value")}),
    Edit(
        "library",
        "helper of an overload",
        _program(
            "stub(x)",
            *(_STUB, "import helper"),
            "extending.overload(stub)(lambda x: helper.implement())",
        ),
        files={"site-packages/helper.py": "def implement(): return lambda x: $value"},
    ),
]
