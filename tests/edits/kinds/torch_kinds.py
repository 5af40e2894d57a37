"""Nearly all of these change code that runs below Dynamo, which torch's own keys leave out."""

from kinds import Edit, added, one_of
from kinds._torch_parts import (
    ADAPTER,
    BACKWARD,
    CHECKPOINTED,
    GRADIENT,
    IMPORTED,
    LIBRARY,
    OPERATOR,
    PASS,
    SINE,
    SUBCLASS,
    derivative,
    join,
)

__all__ = ["ADAPTER", "EDITS"]


def own(kind, name, change, call, **more):
    """A change to one of torch's own functions."""
    lines = (
        "import inspect, torch.nn.functional as F",
        "from torch._inductor.decomposition import decompositions",
        change,
        f"def result(): return forward(lambda x: {call})",
    )
    return Edit(kind, f"function of torch's, {name}", "\n".join(lines), **more)


EDITS = [
    Edit("code", "function", "def result(): return forward(lambda x: x * $value)"),
    Edit("code", "derivative", derivative("def backward(context, g): return g * $value\n")),
    Edit(
        "constant",
        "attribute of a tensor",
        derivative(
            "weight = torch.ones(1)\nweight.scale = $value\n",
            "def backward(context, g): return g * weight.scale\n",
        ),
    ),
    Edit(
        "code",
        "saved context",
        join(
            OPERATOR,
            """
            def setup(ctx, inputs, output):
                ctx.factor = $value

            copy.register_autograd(lambda ctx, g: g * ctx.factor, setup_context=setup)
            """,
            GRADIENT,
        ),
    ),
    Edit(
        "code",
        "operator that a derivative calls",
        derivative(LIBRARY, "def backward(context, g): return torch.ops.edits.scale(g)\n"),
    ),
    Edit(
        "code",
        "operator that is called by a computed name",
        derivative(
            LIBRARY,
            "def backward(context, g): return getattr(torch.ops.edits, 'SCALE'.lower())(g)\n",
        ),
    ),
    Edit(
        "code",
        "composite kernel",
        join(LIBRARY, "def result(): return forward(lambda x: torch.ops.edits.scale(x))"),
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
        join("helper = torch.compiler.allow_in_graph(lambda x: x * $value)\n", CHECKPOINTED),
    ),
    Edit(
        "code",
        "autograd.Function behind an allowed helper",
        join(
            """
            class Copy(torch.autograd.Function):
                forward = staticmethod(lambda context, x: x.clone())
                backward = staticmethod(lambda context, g: g * $value)

            @torch.compiler.allow_in_graph
            def helper(x):
                return Copy.apply(x)
            """,
            CHECKPOINTED,
        ),
    ),
    Edit(
        "code",
        "tensor subclass",
        join(
            SUBCLASS,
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
        join(
            OPERATOR,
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
        join(
            """
            from torch._inductor.fx_passes.post_grad import pass_patterns
            from torch._inductor.pattern_matcher import fwd_only, register_replacement

            register_replacement(
                lambda x: x.sin(), lambda x: x * $value, [torch.ones(4)], fwd_only, pass_patterns[1]
            )
            """,
            SINE,
        ),
    ),
    Edit(
        "constant",
        "derivative's global",
        IMPORTED,
        files={"rules.py": BACKWARD.format(factor="$value", offset=0)},
    ),
    Edit(
        "constant",
        "attribute of a class",
        derivative(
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
        derivative("def backward(c, g, k=$value): return g * k\n"),
    ),
    own("default", "node", "F.leaky_relu.__defaults__ = ($value, False)", "F.leaky_relu(-x)"),
    own(
        "default",
        "keyword that is set in place",
        "inspect.unwrap(torch._refs.add).__kwdefaults__['alpha'] = $value\n"
        "decompositions[aten.atan2.default] = torch._refs.add",
        "x.atan2(x + 1)",
    ),
    own(
        "code",
        "node",
        "F.K = $value\nF.softsign.__code__ = (lambda x: x * K).__code__",
        "F.softsign(x)",
    ),
    own(
        "code",
        "callee of a node",
        "F._get_softmax_dim.__code__ = (lambda *_: $value).__code__",
        "F.softmax(x.view(2, 2))",
        values=one_of(0, 1),
    ),
    Edit(
        "closure",
        "derivative's variable",
        derivative("backward = (lambda k: lambda context, g: g * k)($value)\n"),
    ),
    Edit(
        "closure",
        "state of a pass with a fixed uuid",
        join(PASS, "config.post_grad_custom_post_pass = Rescale($value)\n", SINE),
    ),
    Edit(
        "registration",
        "decomposition",
        join("from torch._inductor.decomposition import decompositions\n$value\n", SINE),
        added("decompositions[aten.sin.default] = lambda x: x * 7"),
    ),
    Edit(
        "registration",
        "lowering",
        join("$value\n", SINE),
        added("lowering.register_lowering(aten.sin.default)(lambda x: lowering.mul(x, 7))"),
    ),
    Edit(
        "registration",
        "override of a built-in derivative",
        join(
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
        join(
            OPERATOR,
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
        join(
            PASS,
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
        join("torch.set_default_dtype(torch.$value)\n", SINE),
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
        "library",
        "installed derivative",
        IMPORTED,
        files={"site-packages/rules.py": BACKWARD.format(factor=1, offset="$value")},
    ),
    Edit(
        "library",
        "setting that the program changes",
        join("import rules\nrules.FACTOR = $value\n", IMPORTED),
        files={"site-packages/rules.py": BACKWARD.format(factor=1, offset=0)},
    ),
    *(
        Edit(
            "library",
            f"setting of a module that is {how}",
            derivative(
                "import config, numpy, sys\nnumpy.e = torch.FACTOR = config.FACTOR = $value\n",
                f"def backward(context, g): {body}\n",
            ),
            files={"site-packages/config.py": ""},
        )
        for how, body in {
            "asked for a computed name": "return g * getattr(config, 'factor'.upper())",
            "imported by the derivative": "import config; return g * config.FACTOR",
            "looked up by the derivative": "return g * sys.modules['config'].FACTOR",
            "NumPy": "return g * numpy.e",
            "torch under another name": "module = torch; return g * module.FACTOR",
        }.items()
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
        files={"site-packages/scaled.py": join("import torch\nRULES = {}\n", SUBCLASS)},
    ),
]
