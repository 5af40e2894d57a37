"""Nearly all of these change code that runs below Dynamo, which torch's own keys leave out."""

import textwrap

from subjects.torch_subject import SUBJECT

from kinds import Adapter, Edit, added, one_of

ADAPTER = Adapter(
    "torch",
    SUBJECT,
    imports="import torch._inductor.compile_fx, torch.utils.cpp_extension\n"
    "torch._inductor.cpu_vec_isa.pick_vec_isa()",
    prelude="""
        import functools
        import os

        import torch
        from torch._inductor import config, lowering
        from torch._inductor.custom_graph_pass import CustomGraphPass

        aten = torch.ops.aten
        config.compile_threads = 1

        def forward(function, x=None, **options):
            return torch.compile(function, **options)(torch.arange(4.0) if x is None else x)

        def gradient(function):
            x = torch.arange(4.0, requires_grad=True)
            forward(function, x).sum().backward()
            return x.grad
    """,
)


def _join(*parts):
    return "".join(map(textwrap.dedent, parts))


_OPERATOR = """
    @torch.library.custom_op("edits::copy", mutates_args=())
    def copy(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    copy.register_fake(lambda x: torch.empty_like(x))
"""
_LIBRARY = """
    library = torch.library.Library("edits", "DEF")
    library.define("scale(Tensor x) -> Tensor")
    library.impl("scale", lambda x: x * $value, "CompositeImplicitAutograd")
"""
_GRADIENT = """
    def result():
        return gradient(lambda x: copy(x))
"""
_CHECKPOINTED = """
    def result():
        checkpoint = torch.utils.checkpoint.checkpoint
        return gradient(lambda x: checkpoint(lambda y: helper(y), x, use_reentrant=False))
"""
_SINE = """
    def result():
        return forward(lambda x: x.sin() + 1)
"""
_SUBCLASS = """
    class Scaled(torch.Tensor):
        def __new__(cls, inner):
            return cls._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)

        def __init__(self, inner):
            self.inner = inner

        def __tensor_flatten__(self):
            return ["inner"], None

        @staticmethod
        def __tensor_unflatten__(inner, *_):
            return Scaled(inner["inner"])

        @classmethod
        def __torch_dispatch__(cls, operator, types, args, kwargs=None):
            plain = operator(args[0].inner, *args[1:], **(kwargs or {}))
            return Scaled(RULES[operator](plain) if operator in RULES else plain)
"""
_PASS = """
    class Rescale(CustomGraphPass):
        def __init__(self, factor):
            self.factor = factor

        def __call__(self, graph):
            for node in graph.find_nodes(op="call_function", target=aten.add.Tensor):
                node.args = (node.args[0], self.factor)

        def uuid(self):
            return "always the same"
"""
_BACKWARD = """
    import torch

    FACTOR = {factor}

    def backward(context, gradient):
        return gradient * FACTOR + {offset}
"""
_IMPORTED = _join(_OPERATOR, "import rules\ncopy.register_autograd(rules.backward)\n", _GRADIENT)
_DRIVER = """
    from torch._inductor import compile_fx

    def patch(name, factor):
        original = getattr(compile_fx, name)

        def patched(module, *args, **kwargs):
            for node in module.graph.find_nodes(op="call_function", target=aten.add.Tensor):
                node.args = (node.args[0], factor())
            return original(module, *args, **kwargs)

        setattr(compile_fx, name, patched)
"""
_FILE = {"factor.txt": "$value"}


def _derivative(*definitions):
    return _join(_OPERATOR, *definitions, "copy.register_autograd(backward)\n", _GRADIENT)


EDITS = [
    Edit("code", "function", "def result(): return forward(lambda x: x * $value)"),
    Edit("code", "derivative", _derivative("def backward(context, g): return g * $value\n")),
    Edit(
        "constant",
        "attribute of a tensor",
        _derivative(
            "weight = torch.ones(1)\nweight.scale = $value\n",
            "def backward(context, g): return g * weight.scale\n",
        ),
    ),
    Edit(
        "code",
        "saved context",
        _join(
            _OPERATOR,
            """
            def setup(ctx, inputs, output):
                ctx.factor = $value

            copy.register_autograd(lambda ctx, g: g * ctx.factor, setup_context=setup)
            """,
            _GRADIENT,
        ),
    ),
    Edit(
        "code",
        "operator that a derivative calls",
        _derivative(_LIBRARY, "def backward(context, g): return torch.ops.edits.scale(g)\n"),
    ),
    Edit(
        "code",
        "operator that is called by a computed name",
        _derivative(
            _LIBRARY,
            "def backward(context, g): return getattr(torch.ops.edits, 'SCALE'.lower())(g)\n",
        ),
    ),
    Edit(
        "code",
        "composite kernel",
        _join(_LIBRARY, "def result(): return forward(lambda x: torch.ops.edits.scale(x))"),
    ),
    Edit(
        "code",
        "fake kernel",
        """
        @torch.library.custom_op("edits::ones", mutates_args=())
        def ones(x: torch.Tensor) -> torch.Tensor:
            return torch.ones($value)

        ones.register_fake(lambda x: x.new_empty($value))

        def result():
            return forward(lambda x: ones(x).sum())
        """,
    ),
    Edit(
        "code",
        "allowed helper in a checkpoint",
        _join("helper = torch.compiler.allow_in_graph(lambda x: x * $value)\n", _CHECKPOINTED),
    ),
    Edit(
        "code",
        "autograd.Function behind an allowed helper",
        _join(
            """
            class Copy(torch.autograd.Function):
                forward = staticmethod(lambda context, x: x.clone())
                backward = staticmethod(lambda context, g: g * $value)

            @torch.compiler.allow_in_graph
            def helper(x):
                return Copy.apply(x)
            """,
            _CHECKPOINTED,
        ),
    ),
    Edit(
        "code",
        "tensor subclass",
        _join(
            _SUBCLASS,
            """
            RULES = {aten.sin.default: lambda x: x * $value}

            def result():
                return forward(lambda x: x.sin(), Scaled(torch.arange(4.0))).inner
            """,
        ),
    ),
    Edit(
        "code",
        "lowering of a custom operator",
        _join(
            _OPERATOR,
            """
            @lowering.register_lowering(torch.ops.edits.copy)
            def lower(x):
                return lowering.mul(x, $value)

            def result():
                return forward(lambda x: copy(x))
            """,
        ),
    ),
    Edit(
        "code",
        "replacement of a pattern",
        _join(
            """
            from torch._inductor.fx_passes.post_grad import pass_patterns
            from torch._inductor.pattern_matcher import fwd_only, register_replacement

            register_replacement(
                lambda x: x.sin(), lambda x: x * $value, [torch.ones(4)], fwd_only, pass_patterns[1]
            )
            """,
            _SINE,
        ),
    ),
    Edit(
        "code",
        "patch of the compiler",
        _join(
            """
            from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides

            CppOverrides.sin = staticmethod(lambda x: "float($value)")
            CppVecOverrides.sin = staticmethod(lambda x: "at::vec::Vectorized<float>($value)")
            """,
            _SINE,
        ),
    ),
    Edit(
        "code",
        "helper of a patch of the driver",
        _join(_DRIVER, "patch('fx_codegen_and_compile', lambda: $value)\n", _SINE),
    ),
    Edit(
        "constant",
        "mock as a patch",
        _join(
            """
            from unittest.mock import Mock

            from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides

            CppOverrides.sin = Mock(return_value="float($value)")
            CppVecOverrides.sin = Mock(return_value="at::vec::Vectorized<float>($value)")
            """,
            _SINE,
        ),
    ),
    Edit(
        "constant",
        "global of a patch round a hook",
        _join(_DRIVER, "FACTOR = $value\npatch('_compile_fx_inner', lambda: FACTOR)\n", _SINE),
    ),
    Edit(
        "closure",
        "state of a patch between two compiles",
        """
        from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides

        def patch(state):
            CppOverrides.sin = staticmethod(lambda x: f"float({state[0]})")
            CppVecOverrides.sin = staticmethod(lambda x: f"at::vec::Vectorized<float>({state[0]})")
            return state

        def result():
            state = patch([1])
            first = forward(lambda x: x.sin() + 1)
            state[0] = $value
            return [first, forward(lambda x: x.sin() + 1)]
        """,
    ),
    Edit(
        "closure",
        "patch that counts its calls and logs them",
        _join(
            _DRIVER,
            """
            calls = []

            def factor(k=$value):
                calls.append(os.getpid())
                with open("calls.log", "a") as log:
                    log.write("called")
                return k

            patch("fx_codegen_and_compile", factor)

            def result():
                return gradient(lambda x: (x + 1) * x)
            """,
        ),
    ),
    Edit(
        "constant",
        "file that NumPy reads for a derivative",
        _derivative(
            "import numpy\nnumpy.save('factor.npy', $value)\n",
            "def backward(context, g): return g * int(numpy.load('factor.npy'))\n",
        ),
        is_cached=False,
    ),
    Edit(
        "constant",
        "file that torch reads for a derivative",
        _derivative(
            "torch.save($value, 'factor.pt')\n",
            "def backward(context, g): return g * torch.load('factor.pt')\n",
        ),
        is_cached=False,
    ),
    Edit(
        "constant",
        "file that a library reads for a derivative",
        _derivative("import tables\ndef backward(context, g): return g * tables.factor()\n"),
        files={"site-packages/tables.py": "def factor(): return int(open('factor.txt').read())"}
        | _FILE,
        is_cached=False,
    ),
    Edit(
        "constant",
        "file that a derivative holds open",
        _derivative(
            "file = open('factor.txt')\n",
            "def backward(context, g): return g * int(file.seek(0) or file.read())\n",
        ),
        files=_FILE,
        is_cached=False,
    ),
    Edit(
        "constant",
        "file that a program reads for a patch",
        _join(
            _DRIVER,
            """
            from subprocess import getoutput

            patch("fx_codegen_and_compile", lambda: int(getoutput("cat factor.txt")))
            """,
            _SINE,
        ),
        files=_FILE,
        is_cached=False,
    ),
    *(
        Edit(
            "constant",
            f"file that the lowering of a backward graph reads, {name}",
            _join(
                f"torch._functorch.config.{setting}\n",
                """
                @lowering.register_lowering(aten.cos.default)
                def lower(x):
                    return lowering.mul(x, int(open("factor.txt").read()))

                def result():
                    return gradient(lambda x: x.sin())
                """,
            ),
            files=_FILE,
            is_cached=False,
        )
        for name, setting in {
            "by default": "enable_autograd_cache = True",
            "in a bundle": "bundled_autograd_cache = True",
            "as a server has it": "enable_autograd_cache = False",
        }.items()
    ),
    Edit(
        "constant",
        "file that an object's key stands for",
        _derivative(
            """
            class Table:
                def factor(self):
                    return int(open("factor.txt").read())

                def __hotstart_key__(self):
                    return self.factor()

            table = Table()

            def backward(context, g):
                return g * table.factor()
            """
        ),
        files=_FILE,
    ),
    Edit(
        "constant",
        "derivative's global",
        _IMPORTED,
        files={"rules.py": _BACKWARD.format(factor="$value", offset=0)},
    ),
    Edit(
        "constant",
        "attribute of a class",
        _derivative(
            """
            class Settings:
                factor = $value

            def backward(context, g):
                return g * Settings.factor
            """
        ),
    ),
    Edit(
        "default",
        "derivative's parameter",
        _derivative("def backward(c, g, k=$value): return g * k\n"),
    ),
    Edit(
        "closure",
        "derivative's variable",
        _derivative("backward = (lambda k: lambda context, g: g * k)($value)\n"),
    ),
    Edit(
        "closure",
        "state of a pass with a fixed uuid",
        _join(_PASS, "config.post_grad_custom_post_pass = Rescale($value)\n", _SINE),
    ),
    Edit(
        "registration",
        "decomposition",
        _join("from torch._inductor.decomposition import decompositions\n$value\n", _SINE),
        added("decompositions[aten.sin.default] = lambda x: x * 7"),
    ),
    Edit(
        "registration",
        "lowering",
        _join("$value\n", _SINE),
        added("lowering.register_lowering(aten.sin.default)(lambda x: lowering.mul(x, 7))"),
    ),
    Edit(
        "registration",
        "override of a built-in derivative",
        _join(
            """
            class Sine(torch.autograd.Function):
                forward = staticmethod(lambda context, x: x.cos())
                backward = staticmethod(lambda context, g: g * 7)

            library = torch.library.Library("aten", "IMPL")
            $value

            def result():
                return gradient(lambda x: x.sin())
            """
        ),
        added("library.impl('sin', Sine.apply, 'AutogradCPU')"),
    ),
    Edit(
        "registration",
        "autocast rule",
        _join(
            _OPERATOR,
            """
            copy.register_autocast("cpu", torch.$value)

            def result():
                with torch.autocast("cpu"):
                    return forward(lambda x: copy(x / 7).float())
            """,
        ),
        one_of("bfloat16", "float16", "float32"),
    ),
    Edit(
        "setting",
        "AOTAutograd's joint pass",
        _join(
            _PASS,
            """
            def joint(module, inputs):
                Rescale($value)(module.graph)
                module.recompile()
                return module

            torch._functorch.config.joint_custom_pass = joint

            def result():
                return gradient(lambda x: (x + 1) * x)
            """,
        ),
    ),
    Edit(
        "setting",
        "default dtype",
        _join("torch.set_default_dtype(torch.$value)\n", _SINE),
        one_of("float32", "float64"),
    ),
    Edit(
        "setting",
        "kind of attention",
        """
        torch.backends.cuda.enable_flash_sdp($value)

        def result():
            torch.manual_seed(0)
            attend = torch.nn.functional.scaled_dot_product_attention
            return forward(lambda x: attend(x, x, x), torch.randn(1, 1, 8, 8).bfloat16()).float()
        """,
        one_of(False, True),
    ),
    Edit(
        "variable",
        "read by a derivative",
        _derivative("def backward(context, g): return g * int(os.environ['FACTOR'])\n"),
        environment={"FACTOR": "$value"},
        is_cached=False,
    ),
    Edit(
        "variable",
        "read under another name",
        _derivative(
            "from os import environ as table\n",
            "def backward(context, g): return g * int(table['FACTOR'])\n",
        ),
        environment={"FACTOR": "$value"},
        is_cached=False,
    ),
    Edit(
        "library",
        "installed derivative",
        _IMPORTED,
        files={"site-packages/rules.py": _BACKWARD.format(factor=1, offset="$value")},
    ),
    Edit(
        "library",
        "setting that the program changes",
        _join("import rules\nrules.FACTOR = $value\n", _IMPORTED),
        files={"site-packages/rules.py": _BACKWARD.format(factor=1, offset=0)},
    ),
    Edit(
        "library",
        "rule that the program adds to a subclass",
        """
        import scaled

        scaled.RULES[aten.sin.default] = lambda x: x * $value

        def result():
            return forward(lambda x: x.sin(), scaled.Scaled(torch.arange(4.0))).inner
        """,
        files={"site-packages/scaled.py": _join("import torch\nRULES = {}\n", _SUBCLASS)},
    ),
]
