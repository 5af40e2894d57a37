"""What the programs of torch's edits are made of."""

import textwrap

from subjects.torch_subject import SUBJECT

from kinds import Adapter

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


def join(*parts):
    return "".join(map(textwrap.dedent, parts))


OPERATOR = """
    @torch.library.custom_op("edits::copy", mutates_args=())
    def copy(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    copy.register_fake(lambda x: torch.empty_like(x))
"""
LIBRARY = """
    library = torch.library.Library("edits", "DEF")
    library.define("scale(Tensor x) -> Tensor")
    library.impl("scale", lambda x: x * $value, "CompositeImplicitAutograd")
"""
GRADIENT = """
    def result():
        return gradient(lambda x: copy(x))
"""
CHECKPOINTED = """
    def result():
        checkpoint = torch.utils.checkpoint.checkpoint
        return gradient(lambda x: checkpoint(lambda y: helper(y), x, use_reentrant=False))
"""
SINE = """
    def result():
        return forward(lambda x: x.sin() + 1)
"""
SUBCLASS = """
    class Scaled(torch.Tensor):
        def __new__(cls, inner):
            return cls._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)

        def __init__(self, inner):
            self.inner = inner

        def __repr__(self):  # The cache of torch 2.11 prints it.
            return "Scaled"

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
PASS = """
    class Rescale(CustomGraphPass):
        def __init__(self, factor):
            self.factor = factor

        def __call__(self, graph):
            for node in graph.find_nodes(op="call_function", target=aten.add.Tensor):
                node.args = (node.args[0], self.factor)

        def uuid(self):
            return "always the same"
"""
BACKWARD = """
    import torch

    FACTOR = {factor}

    def backward(context, gradient):
        return gradient * FACTOR + {offset}
"""
IMPORTED = join(OPERATOR, "import rules\ncopy.register_autograd(rules.backward)\n", GRADIENT)
DRIVER = """
    from torch._inductor import compile_fx

    def patch(name, factor):
        original = getattr(compile_fx, name)

        def patched(module, *args, **kwargs):
            for node in module.graph.find_nodes(op="call_function", target=aten.add.Tensor):
                node.args = (node.args[0], factor())
            return original(module, *args, **kwargs)

        setattr(compile_fx, name, patched)
"""
FILE = {"factor.txt": "$value"}


def derivative(*definitions):
    return join(OPERATOR, *definitions, "copy.register_autograd(backward)\n", GRADIENT)
