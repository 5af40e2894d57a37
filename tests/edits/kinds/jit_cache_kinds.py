"""A function under `jit_cache(persist=True)`, which needs no framework."""

from subjects.numba_subject import SUBJECT

from kinds import Adapter, Edit

ADAPTER = Adapter(
    "jit_cache",
    SUBJECT,  # Any will do.
    imports="import hotstart",
    prelude="""
        import dataclasses, enum, functools, multiprocessing, os

        import hotstart
    """,
)


def _program(expression, *before, parameters="", arguments=""):
    build = [
        "@hotstart.jit_cache(persist=True)",
        f"def build({parameters}): return str({expression})",
    ]
    return "\n".join([*before, *build, f"def result(): return build({arguments})", ""])


_FLAGS = "class Config:\n    flags = [$value]\n    def add(self, x): self.flags.append(x)"
_MATCH = "def first(config):\n    match config:\n        case Config(flags=[x]): return x"
_HOOKS = """
class Table:
    def __setitem__(self, key, out): out.append(self.k)
    def __iadd__(self, out): out.append(self.k); return self
table = Table()
table.k = $value
def stored():
    table[0] = out = []
    return out
def added():
    global table
    table += (out := [])
    return out
"""
_HELPER = {"helper.py": "K = $value\ndef get(): return K"}

EDITS = [
    Edit("code", "function", _program("$value")),
    Edit("code", "callee", _program("g()", "def g(): return $value")),
    Edit("code", "method", _program("C().m()", "class C:\n    def m(self): return $value")),
    Edit("code", "argument", _program("g()", parameters="g", arguments="lambda: $value")),
    Edit("constant", "global", _program("K", "K = $value")),
    Edit("constant", "other module's", _program("helper.get()", "import helper"), files=_HELPER),
    Edit("constant", "late import", _program("__import__('helper').K"), files=_HELPER),
    Edit("constant", "enum", _program("E.A.value", "class E(enum.Enum): A = $value")),
    Edit("constant", "through format", _program("'{0.flags}'.format(Config())", _FLAGS)),
    Edit("constant", "through match", _program("first(Config())", _FLAGS, _MATCH)),
    Edit("constant", "through __setitem__", _program("stored()", _HOOKS)),
    Edit("constant", "through __iadd__", _program("added()", _HOOKS)),
    Edit("constant", "on a memo", _program("g.k", "g = functools.cache(len)", "g.k = $value")),
    Edit(
        "constant",
        "kept by a memo",
        _program("g()", "K = $value", "g = functools.cache(lambda: K)", "g()", "K = 0"),
    ),
    Edit("constant", "shared", _program("V.value", "V = multiprocessing.Value('i', $value)")),
    Edit("default", "function's", _program("k", parameters="k=$value")),
    Edit("default", "callee's", _program("g()", "def g(*, k=$value): return k")),
    Edit(
        "default", "field's", _program("C().k", "@dataclasses.dataclass\nclass C: k: int = $value")
    ),
    Edit("closure", "number", _program("g()", "g = (lambda k: lambda: k)($value)")),
    Edit("closure", "partial", _program("g()", "g = functools.partial(abs, $value)")),
    Edit(
        "registration",
        "singledispatch",
        _program("g(0)", "g = functools.singledispatch(id)", "g.register(int, lambda x: $value)"),
    ),
    Edit(
        "registration",
        "subclass",
        _program("A.__subclasses__()[0].k", "class A: pass", "class B(A): k = $value"),
    ),
    Edit(
        "setting",
        "context variable",
        _program(
            "V.get()", "import contextvars", "V = contextvars.ContextVar('v')", "V.set($value)"
        ),
    ),
    Edit(
        "variable",
        "read at import",
        _program("TILE", "TILE = os.environ['TILE']"),
        environment={"TILE": "$value"},
    ),
    Edit(
        "library",
        "upgrade",
        _program("helper.get()", "import helper"),
        files={"site-packages/helper.py": _HELPER["helper.py"]},
    ),
]
