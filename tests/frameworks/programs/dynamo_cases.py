"""Programs whose frames need no C++. The first argument names the one to run."""

import copy
import functools
import os
import sys
import warnings

import probe
import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 4, bias=False)

    def forward(self, x, again=False):
        with torch.enable_grad() if self.training else torch.no_grad():
            y = self.layer(x)
            torch._dynamo.graph_break()
            if again:
                y = self.layer(y)
                torch._dynamo.graph_break()
            return self.layer(y)


def compare(use):
    def run(compile):
        torch.manual_seed(0)
        return use(compile)

    probe.run(
        lambda: run(torch.compile),
        lambda: run(lambda function, **_: function),
        plain=lambda tensors: [tensor.tolist() for tensor in tensors],
    )
    utils = torch._dynamo.utils
    probe.record(
        "dynamo",
        frames=len(utils.compilation_time_metrics["_compile.compile_inner"]),
        traces=len(utils.compilation_time_metrics.get("compile_attempt_0", ())),
        counters={group: utils.counters[group] for group in ("frames", "resumes", "stats")},
        has_lowering="torch._inductor.lowering" in sys.modules,
    )


def serve(*sizes):
    """A size that ends in `+` takes the longer path."""

    def use(compile):
        model = compile(Model().eval())
        return [model(torch.randn(int(each.rstrip("+")), 4), "+" in each) for each in sizes]

    compare(use)


def wrapped():
    """torch puts a frame of its own round these, since it traces no frame of theirs."""

    def product(x, y):
        return x @ y

    def use(compile):
        x = torch.randn(4, 4)
        layer = compile(torch.nn.Linear(4, 4, bias=False).requires_grad_(False))
        return [layer(x), compile(functools.partial(product, x))(x), compile(Model().eval())(x)]

    compare(use)


def train():
    def use(compile):
        model = Model()
        for _ in range(2):
            compile(model)(torch.randn(3, 4)).backward(torch.ones(3, 4))
        return [model.layer.weight.grad]

    compare(use)


def bounded(size):
    def square(x):
        return x.T @ x if x.shape[0] > 8 else torch.addmm(x[:4], x.T, x)

    compare(lambda compile: [compile(square, dynamic=True)(torch.randn(int(size), 4))])


def unguarded(size, earlier_piece=None):
    """As SGLang does it, but for the whole process."""
    from torch._inductor import codecache, compile_fx

    class AnySizes:
        guards = var_to_hint_override = ()

        def evaluate_guards_expression(self, *_):
            return True

        def get_pruned_guards(self, *_):
            return []

        def produce_guards_expression(self, *_, **__):
            return ""

    def in_pieces(gm, inputs):
        other = copy.deepcopy(gm)
        (node,) = other.graph.find_nodes(op="call_function", target=torch.t)
        node.target = getattr(torch, earlier_piece)
        other.recompile()
        compile_fx.compile_fx(other, inputs)
        return compile_fx.compile_fx(gm, inputs)

    codecache.GuardedCache._get_shape_env = staticmethod(AnySizes)
    options = {"dynamic": True, "backend": in_pieces if earlier_piece else "inductor"}
    compare(lambda compile: [compile(lambda x: torch.t(x), **options)(torch.ones(int(size), 4))])


def bucketed():
    torch._dynamo.config.recompile_limit = 64

    def use(compile):
        transposed = compile(lambda x: x.T, dynamic=False)
        with torch.inference_mode():
            return [transposed(torch.ones(size, 2)) for size in range(2, 16)]

    compare(use)


def assumed():
    @torch.compiler.assume_constant_result
    def factor():
        return 3

    compare(lambda compile: [compile(lambda x: x.addmm(x, x, alpha=factor()))(torch.eye(2))])


def with_sets(how):
    """The seed fixes the orders, and is then hidden, as if they had come by chance."""
    del os.environ["PYTHONHASHSEED"]
    names = {"box", "class", "depth", "edge", "flow", "mask"}
    frozen, table, sizes = frozenset(names), dict.fromkeys(names), {8, 1, 2}
    uses = {
        "ordered": (
            lambda: [name.upper() for name in names],
            lambda: [*frozen],
            lambda: [name.upper() for name in {"box", "class", "depth", "edge", "flow", "mask"}],
            lambda: list(dict.fromkeys(names)),
            lambda: list(table),
            lambda: ",".join(frozen),
            lambda: str(with_sets) == text,
        ),
        "unordered": (
            lambda: ["box" in names, "box" in {"box", "mask"}, "box" in table],
            lambda: [len(names - {"box"}), names == frozen, 2 if names else 3],
            lambda: sorted(names),
            lambda: list(sizes),
        ),
    }
    text = str(with_sets)

    def call(x, use):
        return x @ x, use()

    def results(compile):
        codes = (call.__code__.replace(co_qualname=f"call {n}") for n in range(len(uses[how])))
        copies = (compile(type(call)(code, globals())) for code in codes)
        pairs = (each(torch.eye(2), use) for each, use in zip(copies, uses[how], strict=True))
        return [torch.tensor(list(str(value).encode())) for _, value in pairs]

    compare(results)


def warned():
    import functools

    square = functools.cache(lambda x: x @ x)
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always", UserWarning)
        compare(lambda compile: [compile(lambda x: square(x))(torch.eye(2))])
    probe.record("warnings", texts=[str(each.message)[:50] for each in given if "lru" in str(each)])


def introspect(name):
    """It names what it has not imported, as a program may after `torch.compile`."""
    from hotstart.adapters._torch.frames import lowering, names

    settings = torch.compile(abs, mode="max-autotune").get_compiler_config()
    modules, operators = set(sys.modules), set(torch._C._dispatch_get_all_op_names())
    assert not hasattr(torch._inductor, "no_such_module")
    assert eval(name)
    assert settings == torch.compile(abs, mode="max-autotune").get_compiler_config()

    kernels = sys.modules["torch._inductor.select_algorithm"].extern_kernels
    assert all(getattr(kernels, each) is getattr(torch, each) for each in lowering.PLAIN_KERNELS)
    parents = {each.rpartition(".")[0] for each in sys.modules.keys() - modules} & modules
    assert {each for each in parents if each.startswith("torch.")} <= names.PACKAGES
    defined = set(torch._C._dispatch_get_all_op_names()) - operators
    assert {each.partition("::")[0] for each in defined} <= set(names.NAMESPACES)
    serve("2")


globals()[sys.argv[1]](*sys.argv[2:])
