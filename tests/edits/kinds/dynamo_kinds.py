"""Changes to what Dynamo sees, most of which none of its guards would notice in another process.

They share two small graphs that need no C++, and the run without a cache is eager.
"""

import dataclasses

from subjects.torch_subject import SUBJECT

from kinds import Adapter, Edit, added, one_of

ADAPTER = Adapter(
    "dynamo",
    dataclasses.replace(SUBJECT, uncached_environment={"TORCHDYNAMO_DISABLE": "1"}),
    imports="import torch._inductor.compile_fx, torch._inductor.fx_passes.joint_graph as passes\n"
    "import torch.distributed.tensor\n"
    "torch._inductor.cpu_vec_isa.pick_vec_isa()\n"
    "passes.lazy_init()",
    prelude="""
        import abc, collections, contextlib, contextvars, dataclasses, enum, functools, os, sys
        import types

        import torch
        from torch import nn

        def times(x, factor):
            return torch.addmm(x, x, x, alpha=factor)

        def run(function, *more, **options):
            with torch.no_grad():
                return torch.compile(function, **options)(torch.eye(2), *more)

        def by(factor):
            # This gives each edit a key of its own. There are more than a key has variants.
            factor.__qualname__ = os.path.basename(os.path.dirname(__file__))
            return run(lambda x: times(x, factor()))

        def lookups():
            "Where traces are stored, each one that is made is a miss."
            times = torch._dynamo.utils.compilation_time_metrics
            frames = len(times.get("_compile.compile_inner", ()))
            are_stored = torch.__version__.startswith("2.16.")
            return frames, len(times.get("compile_attempt_0", ())) * are_stored
    """,
    for_all={"OMP_NUM_THREADS": "1"},
)


def edit(kind, name, *lines, values=None, **more):
    """The last line is what `result` returns."""
    program = "\n".join([*lines[:-1], f"def result(): return {lines[-1]}", ""])
    return Edit(kind, name, program, values or one_of(2, 3), **more)


def factor(kind, name, *lines, **more):
    """The last line is the factor, which Dynamo works out."""
    return edit(kind, name, *lines[:-1], f"by(lambda: {lines[-1]})", **more)


def either(kind, name, change, *lines, **more):
    """Only one version has the line `change`."""
    return factor(kind, name, *lines[:-1], "$value", lines[-1], values=added(change), **more)


def layer(kind, name, change, *lines):
    model = (
        "class Layer(nn.Module):",
        "    def forward(self, x): return times(x, 2)",
        "model = nn.Sequential(Layer(), nn.Identity())",
    )
    return edit(kind, name, *model, *lines, "$value", "run(model)", values=added(change))


def with_method(name, method, use, **more):
    return factor("code", name, "class Thing:", f"    {method}", "thing = Thing()", use, **more)


LIBRARY = {"site-packages/lib.py": "K = $value\ndef get(): return K"}
OWN = {"own.py": "def get(): return $value"}

EDITS = [
    factor("code", "inlined function", "def get(): return $value", "get()"),
    factor("code", "function of another module", "import own", "own.get()", files=OWN),
    factor(
        "code",
        "imported within",
        "def get():",
        " import own",
        " return own.get()",
        "get()",
        files=OWN,
    ),
    factor(
        "code",
        "submodule imported within",
        "def get():\n from package import inner\n return inner.K",
        "get()",
        files={"package/__init__.py": "", "package/inner.py": "K = $value"},
    ),
    factor(
        "code",
        "made by exec",
        "exec('def get(): return K', scope := {'K': $value})",
        "scope['get']()",
    ),
    factor("code", "behind lru_cache", "@functools.cache", "def get(): return $value", "get()"),
    factor("code", "generator", "def each(): yield $value", "sum(each())"),
    factor(
        "code",
        "context manager",
        "@contextlib.contextmanager\ndef given(): yield $value",
        "def get():\n with given() as k: return k",
        "get()",
    ),
    with_method("method", "def get(self): return $value", "thing.get()"),
    with_method("static method", "get = staticmethod(lambda: $value)", "thing.get()"),
    with_method("property", "k = property(lambda self: $value)", "thing.k"),
    with_method("operator", "def __add__(self, other): return $value", "thing + 1"),
    with_method("subscript", "def __getitem__(self, key): return $value", "thing[0]"),
    with_method("length", "def __len__(self): return $value", "len(thing)"),
    with_method("missing attribute", "def __getattr__(self, name): return $value", "thing.k"),
    with_method("constructor", "def __init__(self): self.k = $value", "Thing().k"),
    factor(
        "code",
        "method of a base",
        "class Base:\n def get(self): return $value",
        "class Thing(Base):\n def get(self): return super().get()",
        "Thing().get()",
    ),
    factor(
        "code",
        "assumed constant",
        "@torch.compiler.assume_constant_result\ndef get(): return int(open('k').read())",
        "get()",
        files={"k": "$value"},
        is_cached=False,
    ),
    factor(
        "code",
        "check of an instance",
        "K = $value\nclass Meta(type):\n def __instancecheck__(cls, it): return K == 2",
        "class Kind(metaclass=Meta): pass",
        "2 if isinstance(1, Kind) else 3",
        is_cached=False,
    ),
    edit(
        "code",
        "after a graph break",
        "def rest(x): return times(x, $value)",
        "def both(x):\n y = times(x, 2)\n torch._dynamo.graph_break()\n return rest(y)",
        "run(both)",
    ),
    edit(
        "code",
        "frame that is skipped",
        "def loop(x):\n for _ in range(2):\n  torch._dynamo.graph_break()\n  x = times(x, $value)",
        " return x",
        "run(loop)",
    ),
    edit(
        "code",
        "side effect",
        "seen = []\ndef note(x):\n seen.append($value)\n return times(x, 2)",
        "run(note).tolist(), run(note).tolist(), seen",
    ),
    edit(
        "code",
        "function that is returned",
        "def make(x): return times(x, 2), lambda: $value",
        "run(make)[1]()",
    ),
    factor("constant", "global", "K = $value", "K"),
    factor("constant", "in a table", "TABLE = {'a': [1, ($value,)]}", "TABLE['a'][1][0]"),
    factor("constant", "length of a list", "ITEMS = [0] * $value", "len(ITEMS)"),
    factor("constant", "member of a set", "ITEMS = {$value}", "2 if 2 in ITEMS else 3"),
    factor("constant", "order of a dict", "D = {$value: 0, 5 - $value: 0}", "next(iter(D))"),
    factor("constant", "of a class", "class Thing: K = $value", "Thing().K"),
    factor("constant", "of an enum", "class Size(enum.Enum): A = $value", "Size.A.value"),
    factor("constant", "in a slot", "class T: __slots__ = 'k'", "t = T(); t.k = $value", "t.k"),
    factor("constant", "of a function", "def get(): pass", "get.k = $value", "get.k"),
    factor("constant", "of a tensor", "t = torch.ones(1); t.k = $value", "t.k"),
    factor("constant", "size of a tensor", "t = torch.ones($value)", "t.shape[0]"),
    factor(
        "constant", "offset of a tensor", "t = torch.ones(5)[$value:][:2]", "t.storage_offset()"
    ),
    factor(
        "constant", "name of a class", "Thing = type('x' * $value, (), {})", "len(Thing.__name__)"
    ),
    factor(
        "constant", "context variable", "v = contextvars.ContextVar('v', default=$value)", "v.get()"
    ),
    factor(
        "constant",
        "of a frozen dataclass",
        "@dataclasses.dataclass(frozen=True)\nclass Config: k: int",
        "config = Config($value)",
        "config.k",
    ),
    either("constant", "builtin that a global hides", "def abs(_): return 3", "abs(2)"),
    either(
        "constant",
        "attribute that a module gains",
        "m.k = 3",
        "m = types.ModuleType('m')",
        "getattr(m, 'k', 2)",
    ),
    either(
        "constant",
        "attribute that a class gains",
        "Thing.k = 3",
        "class Thing: pass",
        "getattr(Thing(), 'k', 2)",
    ),
    either("constant", "same object", "b = a", "a, b = [], []", "2 if a is b else 3"),
    either(
        "constant",
        "same parameter",
        "b = a",
        "a, b = (nn.Parameter(torch.ones(1)) for _ in 'ab')",
        "2 if a is b else 3",
    ),
    either(
        "constant",
        "key that is an address",
        "D[id(a)] = 3",
        "a, D = nn.ReLU(), {}",
        "D.get(id(a), 2)",
    ),
    *(
        factor("constant", name, line, "2 + (K in S)", values=lambda _: ["torch.mul", "torch.add"])
        for name, line in {
            "function that a set lacked": "K, S = $value, frozenset([torch.add])",
            "tuple that a set lacked": "K, S = ($value, int), frozenset([(torch.add, int)])",
            "function that a dict lacked": "K, S = $value, {torch.add: 0}",
            "set that lacked a function": "K, S = torch.add, {$value}",
            "dict that lacked a function": "K, S = torch.add, {$value: 0}",
        }.items()
    ),
    either(
        "constant",
        "order of an OrderedDict",
        "D.move_to_end(2)",
        "D = collections.OrderedDict.fromkeys([2, 3])",
        "next(iter(D))",
    ),
    factor(
        "constant",
        "order of a set",
        "S = {0}; S.clear(); S.update([8 * $value, 8 * (5 - $value)])",
        "next(iter(S)) // 8",
    ),
    factor(
        "constant",
        "order of a set with room to spare",
        "S = {3, 10, *range(11, 100 * ($value - 2))}\nfor k in range(11, 100): S.discard(k)",
        "2 + ([*S][0] == 3)",
    ),
    *(
        factor("constant", f"order of a dict, {name}", "D = {$value: 0, 5 - $value: 0}", use)
        for name, use in {"listed": "list(D)[0]", "unpacked": "[*D][0]"}.items()
    ),
    factor(
        "constant",
        "order of attributes",
        "t = types.SimpleNamespace(**{f'a{k}': k for k in ($value, 5 - $value)})",
        "list(vars(t).values())[0]",
    ),
    factor(
        "constant",
        "long pattern",
        "import re\nR = re.compile('x' * 300 + '|$value')",
        "2 if R.match('2') else 3",
    ),
    factor("constant", "new builtin", "import builtins\nbuiltins.K = $value", "K"),
    factor(
        "constant",
        "base of a view",
        "t = torch.ones($value)[:1]",
        "t._base.shape[0]",
        is_cached=False,
    ),
    factor(
        "constant",
        "storage of a view",
        "t = torch.ones($value)[:1]",
        "t.untyped_storage().size() // 4",
        is_cached=False,
    ),
    factor(
        "setting",
        "limit of recursion",
        "sys.setrecursionlimit(1000 * $value)",
        "sys.getrecursionlimit() // 1000",
    ),
    either(
        "registration",
        "with a member of a union",
        "Kind.register(list)",
        "class Kind(abc.ABC): pass\nEITHER = Kind | str",
        "2 if isinstance([1], EITHER) else 3",
    ),
    edit(
        "registration",
        "order of hooks",
        "model = nn.Identity()",
        "model.register_forward_hook(lambda *it: times(it[2], 2))",
        "model.register_forward_hook(lambda *it: times(it[2], 3), prepend=$value == 2)",
        "run(model)",
    ),
    factor("default", "of a function", "def get(k=$value): return k", "get()"),
    factor(
        "default",
        "in a signature",
        "import inspect\ndef get(k=$value): pass",
        "inspect.signature(get).parameters['k'].default",
    ),
    factor(
        "default",
        "annotation",
        "import inspect\ndef get(k: $value): pass",
        "inspect.signature(get).parameters['k'].annotation",
    ),
    factor("default", "of a keyword", "def get(*, k=$value): return k", "get()"),
    factor(
        "default", "of a dataclass", "@dataclasses.dataclass\nclass C: k: int = $value", "C().k"
    ),
    factor(
        "default",
        "of a named tuple",
        "P = collections.namedtuple('P', 'k', defaults=[$value])",
        "P().k",
    ),
    factor("closure", "cell", "get = (lambda k: lambda: k)($value)", "get()"),
    factor("closure", "partial", "get = functools.partial(max, $value)", "get(1)"),
    factor(
        "closure", "of a method", "class T: __len__ = (lambda k: lambda _: k)($value)", "len(T())"
    ),
    layer("registration", "hook", "model[0].register_forward_hook(lambda *it: times(it[2], 2))"),
    layer(
        "registration",
        "hook for all modules",
        "nn.modules.module.register_module_forward_pre_hook(hook)",
        "def hook(module, given): return times(given[0], 2) if type(module) is Layer else None",
    ),
    layer("registration", "forward of an object", "model[0].forward = lambda x: times(x, 3)"),
    layer("registration", "forward of torch's", "nn.Identity.forward = Layer.forward"),
    edit(
        "registration",
        "patch of Dynamo",
        "from torch._dynamo.output_graph import OutputGraph as Graph",
        "def call(self, gm, inputs): return lambda x: [times(x, 3)]",
        "$value",
        "by(lambda: 2)",
        values=added("Graph.call_user_compiler = call"),
        is_cached=False,
    ),
    layer("registration", "one more layer", "model.append(Layer())"),
    either(
        "registration",
        "with an abstract class",
        "Kind.register(Thing)",
        "class Kind(abc.ABC): pass\nclass Thing: pass",
        "2 if isinstance(Thing(), Kind) else 3",
    ),
    either(
        "registration",
        "node of a tree",
        "tree.register_pytree_node(Pair, lambda _: ([1, 1], None), lambda *_: Pair())",
        "import torch.utils._pytree as tree\nclass Pair: pass\npair = Pair()",
        "1 + len(tree.tree_leaves(pair))",
    ),
    either(
        "registration",
        "subclass",
        "class Two(Base): pass",
        "class Base: pass",
        "2 + len(Base.__subclasses__())",
        is_cached=False,
    ),
    edit(
        "registration",
        "autograd function",
        "class Twice(torch.autograd.Function):\n forward = staticmethod(lambda _, x: times(x, 2))",
        " backward = staticmethod(lambda _, g: times(g, $value))",
        "x = torch.eye(2, requires_grad=True)",
        "torch.autograd.grad(torch.compile(lambda x: Twice.apply(x))(x), x, torch.eye(2))[0]",
        is_cached=False,
    ),
    either(
        "setting",
        "default dtype",
        "torch.set_default_dtype(torch.double)",
        "torch.get_default_dtype().itemsize // 4 + 1",
    ),
    either(
        "setting",
        "backend",
        "torch.backends.mkldnn.enabled = False",
        "2 + torch.backends.mkldnn.enabled",
    ),
    either(
        "setting",
        "autocast's dtype",
        "torch.set_autocast_dtype('cpu', torch.half)",
        "2 + (torch.get_autocast_dtype('cpu') == torch.half)",
    ),
    either(
        "setting",
        "process group",
        "dist.init_process_group('gloo', rank=0, world_size=1, store=dist.HashStore())",
        "import torch.distributed as dist\nos.environ['GLOO_SOCKET_IFNAME'] = 'lo'",
        "2 + dist.is_initialized()",
    ),
    factor("variable", "value", "os.environ['K'] = '$value'", "int(os.environ['K'])"),
    either("variable", "that was unset", "os.environ['K'] = '3'", "int(os.getenv('K', '2'))"),
    factor("constant", "of the standard library", "import math; math.tau = $value", "math.tau"),
    factor("library", "function", "import lib", "lib.get()", files=LIBRARY),
    factor("library", "constant", "import lib", "lib.K", files=LIBRARY),
    either(
        "library",
        "that is installed",
        "sys.path.append('more')",
        "import importlib.util",
        "2 if importlib.util.find_spec('extra') is None else 3",
        files={"more/extra.py": ""},
        is_cached=False,
    ),
]
