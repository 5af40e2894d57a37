"""The Python code that shapes a graph, and that the keys of Inductor and AOTAutograd leave out.

What Dynamo sees of the program is in the graph's text. Code that runs below it is not, and gets
there in three ways:

- The graph holds it: a function that is allowed in the graph, or the class of a tensor.
- It is registered: for an operator, as a decomposition, lowering or pattern, or in a setting.
- It has replaced a function or a constant of the compiler, or a function's code or defaults.

What a custom operator has registered counts only for graphs that reach that operator. Files that
such code reads are in no key: see `reads`.
"""

import sys
from collections.abc import Iterator, Sequence
from types import FunctionType
from typing import Any

from hotstart.adapters import Hooks
from hotstart.adapters._torch.extensions.operators import Operators
from hotstart.adapters._torch.extensions.registries import (
    Registries,
    compiler_modules,
    is_compilers,
)
from hotstart.adapters._torch.extensions.walk import GraphWalk
from hotstart.adapters.kit.foreign import is_foreign, one_search
from hotstart.adapters.kit.patches import Patches, as_programs, functions_in, watch_compiler

_PUBLIC = ("torch", "torch._tensor", "torch.functional", "torch.nn.functional")


class Extensions:
    def __init__(self, hooks: Hooks) -> None:
        self._torch = hooks.module("torch")
        self._operators = Operators(hooks)
        self._registries = Registries()
        self._patches = Patches()
        watch_compiler(hooks, "torch", lambda name: name in _PUBLIC or is_compilers(name))

    def describe(
        self, gm: Any, inputs: Sequence[object], tracing: dict[str, object] | None
    ) -> dict[str, str]:
        """A digest for each piece of such code, by its name. Raises if one cannot be described.

        `tracing` holds what AOTAutograd was given, and is None for a graph that it has traced.
        """
        is_traced = tracing is None
        with one_search():
            found = [*self._registries.registered(), *self._operators.registered()]
            for name, value in (tracing or {}).items():
                found += self._registries.given(name, value)
            modules = (*map(sys.modules.get, _PUBLIC), *(each for _, each in compiler_modules()))
            others = [*self.held(gm, inputs, is_traced=is_traced), *self._patches.applied(modules)]
        others += self._patches.in_functions("torch")
        general, by_operator = self._operators.divide(found)

        parts: dict[str, list[object]] = {}
        for name, value in (*general, *others, *self._patches.earlier("torch")):
            parts.setdefault(name, []).append(value)

        def rules(operator: Any) -> object:
            return self._operators.describe(operator, by_operator, is_traced=is_traced)

        with sys.modules["torch._subclasses.fake_tensor"].unset_fake_temporarily():
            digests = {name: GraphWalk.digest_of(values, rules) for name, values in parts.items()}
        return {name: f"#{digests[name].hex()[:32]}" for name in sorted(digests)}

    def called(self, gm: Any) -> str | None:
        """A digest of the code and defaults of those of torch's functions that are its nodes."""
        modules = gm.modules() if gm is not None else ()
        graphs = (each.graph for each in modules if isinstance(each, self._torch.fx.GraphModule))
        targets = dict.fromkeys(node.target for graph in graphs for node in graph.nodes)
        parts = [
            (each.__code__, each.__defaults__, each.__kwdefaults__)
            for target in targets
            for each in functions_in(target)
            if not is_foreign(each)
        ]
        with sys.modules["torch._subclasses.fake_tensor"].unset_fake_temporarily():
            return f"#{GraphWalk.digest_of(parts, str).hex()[:32]}" if parts else None

    def held(
        self, gm: Any, inputs: Sequence[object], *, is_traced: bool
    ) -> Iterator[tuple[str, object]]:
        for value in inputs:
            yield from self._code_in(value)
        for module in gm.modules() if gm is not None else ():
            if not isinstance(module, self._torch.fx.GraphModule):
                yield from self._code_in(type(module))
                continue
            yield from self._code_in(module.meta.get("_checkpoint_context_fn"))
            for node in module.graph.nodes:
                values = [node.target, node.meta.get("example_value")]
                self._torch.fx.node.map_aggregate((node.args, node.kwargs), values.append)
                if node.op == "get_attr":
                    values.append(self._torch.fx.graph_module._get_attr(module, node.target))
                for value in values:
                    for name, code in self._code_in(value):
                        yield name, code
                        if is_traced:  # The graph's text does not say what the fake kernel gave.
                            yield name, self._layouts(node.meta.get("val"))

    def _code_in(self, value: Any) -> Iterator[tuple[str, object]]:
        torch = self._torch
        if type(value) in (str, int, type(None), torch.fx.Node):
            return
        if isinstance(value, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
            if not self._operators.is_torchs(value):
                yield f"operator {value}", value
        elif isinstance(value, torch.Tensor):
            yield from self._code_in(type(value))
            if torch.utils._python_dispatch.is_traceable_wrapper_subclass(value):
                names, context = value.__tensor_flatten__()
                for inner in (context, *(getattr(value, name) for name in names)):
                    yield from self._code_in(inner)
        elif isinstance(value, torch._library.fake_class_registry.FakeScriptObject):
            for name in ("wrapped_obj", "real_obj"):
                yield from self._code_in(type(object.__getattribute__(value, name)))
        elif isinstance(value, tuple | list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                yield from self._code_in(item)
        elif is_foreign(value):
            named = value if hasattr(value, "__qualname__") else type(value)
            yield str(named.__qualname__), value
        else:
            for function in filter(_has_other_code, functions_in(value)):
                yield function.__qualname__, as_programs(function)

    def _layouts(self, results: object) -> str:
        leaves = self._torch.utils._pytree.tree_leaves(results)
        tensors = (leaf for leaf in leaves if isinstance(leaf, self._torch.Tensor))
        return repr([(t.dtype, t.shape, t.is_sparse or t.stride()) for t in tensors])


def _has_other_code(function: FunctionType) -> bool:
    """Whether a function of torch's has been given code from another file than its own."""
    file = function.__code__.co_filename
    is_torchs = str(function.__globals__.get("__name__")).partition(".")[0] == "torch"
    return is_torchs and file != function.__globals__.get("__file__", file)
