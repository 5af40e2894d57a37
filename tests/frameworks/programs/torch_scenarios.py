"""Uses of torch.compile beyond one static graph. The first argument names the one to run."""

import itertools
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import probe
import torch
import torch_spy
from torch._dynamo.utils import counters
from torch._inductor import config


def ramp(*shape):
    count = torch.Size(shape).numel()
    return torch.linspace(-1, 1, count, device=probe.DEVICE).reshape(shape)


def wave(x):
    return x.sin() * 3


def skip_the_header():
    """Saves time. Inductor's setting for this would also change every key."""
    torch._inductor.codecache._get_cpp_prefix_header = lambda device: None


def compare(use):
    """Runs `use(torch.compile)` beside `use` of a decorator that compiles nothing."""
    if path := os.environ.get("LOAD_ARTIFACTS"):
        torch.compiler.load_cache_artifacts(Path(path).read_bytes())
    probe.run(
        lambda: use(torch.compile),
        lambda: use(lambda function, **_: function),
        plain=lambda tensors: [tensor.tolist() for tensor in tensors],
    )
    probe.record("counters", **counters["aot_autograd"], **counters["inductor"])
    if path := os.environ.get("SAVE_ARTIFACTS"):
        Path(path).write_bytes(torch.compiler.save_cache_artifacts()[0])


def shapes(*sizes):
    """One dynamic graph, traced under one guard for short tensors and another for long ones."""

    def scaled(x):
        factor = 2 if x.shape[0] > 8 else 2  # noqa: RUF034
        return x.cos() * factor

    def use(compile):
        function = compile(scaled, dynamic=True)
        # For a view, torch 2.11 names the size differently in a second trace, and so in its key.
        return [function(ramp(int(size)).clone()) for size in sizes]

    compare(use)


def overtaken():
    """While this process lowers one variant without waiting, another stores a second."""
    from torch._inductor import compile_fx

    from hotstart.adapters._torch import graphs

    def overtake(*_, **__):
        subprocess.run([sys.executable, *sys.argv], env=os.environ | {"OVERTAKING": ""}, check=True)

    graphs.may_meet_other_ranks = lambda *_: True
    if "OVERTAKING" in os.environ:
        shapes(20)
    else:
        torch_spy.before(compile_fx, "fx_codegen_and_compile", overtake)
        shapes(5)


def training():
    def use(compile):
        weight = ramp(8, 8).requires_grad_()
        loss = compile(lambda x, weight: (x @ weight).tanh().sum())(ramp(4, 8), weight)
        loss.backward()
        return [loss, weight.grad]

    compare(use)


def backward_passes(count):
    """All but the last retain the graph, so with one the saved tensors may be overwritten."""

    def use(compile):
        weight = ramp(8, 8).requires_grad_()
        loss = compile(lambda x, weight: (x @ weight).exp().sin())(ramp(8, 8), weight).sum()
        for left in reversed(range(int(count))):
            loss.backward(retain_graph=left > 0)
        return [weight.grad]

    compare(use)


def plain():
    compare(lambda compile: [compile(wave)(ramp(32))])


def small_model():
    layers = (torch.nn.Linear(16, 32), torch.nn.GELU(), torch.nn.Linear(32, 16))
    model = torch.nn.Sequential(*layers, torch.nn.LayerNorm(16)).to(probe.DEVICE)
    compare(torch.no_grad()(lambda compile: [compile(lambda x: model(x))(ramp(4, 16))]))


def bypassed():
    config.post_grad_custom_post_pass = lambda graph: None  # It has no uuid to go in a key.
    plain()


def more_threads():
    torch.set_num_threads(torch.get_num_threads() + 1)
    plain()


def scalar():
    """The same machine, where the probes have found no vector ISA that works."""
    from torch._inductor import cpu_vec_isa

    cpu_vec_isa.supported_vec_isa_list.clear()
    skip_the_header()
    plain()


def isa_choices():
    """For every outcome of the probes and every wish, the choice from our list and from stock's."""
    from torch._inductor import cpu_vec_isa

    ours = cpu_vec_isa.valid_vec_isa_list
    real = cpu_vec_isa.supported_vec_isa_list
    cpu_vec_isa.x86_isa_checker = lambda: ["avx2", "avx512", "avx512_vnni"]

    class Isa:
        def __init__(self, isa, works):
            self.name, self.bit_width, self.works = str(isa), isa.bit_width, works

        def __str__(self):
            return self.name

        def __bool__(self):
            probed.append(self.name)
            return self.works

    def pick(isa_list, verdicts, capability="", width=None):
        cpu_vec_isa.supported_vec_isa_list = list(map(Isa, real, verdicts))
        cpu_vec_isa.valid_vec_isa_list = isa_list
        isa_list.cache_clear()
        os.environ["ATEN_CPU_CAPABILITY"] = capability
        with config.patch({"cpp.simdlen": width}):
            return [str(cpu_vec_isa.pick_vec_isa()), str(cpu_vec_isa.pick_vec_isa())]

    def choices(isa_list):
        verdicts = itertools.product([True, False], repeat=len(real))
        wishes = (["", "default", "avx2", "avx512"], [None, 1, 256, 512])
        return [pick(isa_list, *case) for case in itertools.product(verdicts, *wishes)]

    probed = []
    pick(ours, [True] * len(real))
    probe.record("probed", isas=probed)
    probe.run(lambda: choices(ours), lambda: choices(ours.__wrapped__), plain=list)


def cpp_wrapper():
    from torch._inductor.codecache import CppWrapperCodeCache

    skip_the_header()
    CppWrapperCodeCache._get_uncompiled_header = lambda device: None
    config.cpp_wrapper = True
    plain()


def cpp_wrapper_with_headers():
    config.cpp_wrapper = True
    plain()


def triton_variables():
    """Inductor's key for one graph on a GPU, with and without a variable that changes binaries."""
    from torch._inductor import codecache

    system = codecache.CacheBase.get_system() | {"device": {"name": "H100"}}
    codecache.CacheBase.get_system = lambda: system
    graph = torch.fx.symbolic_trace(wave)
    knobs = sys.modules["triton.knobs"].amd.knob_descriptors

    def key(**variables):
        with mock.patch.dict(os.environ, variables):
            return codecache.compiled_fx_graph_hash(graph, [], {}, [])[0]

    def key_with_ptxas(path, content):
        Path(path).write_text(content)
        return key(TRITON_PTXAS_PATH=path)

    probe.run(
        lambda: [
            key() == key(UNRELATED="1"),
            key() == key(DISABLE_PTXAS_OPT="1"),
            key() == key(PTXAS_OPTIONS="-O0"),
            key() == key(AMDGCN_SCALARIZE_PACKED_FOPS="1"),
            "codegen_path" in knobs and key() == key(TRITON_AMD_CODEGEN_PATH="other.so"),
            key_with_ptxas("here", "12.8") == key_with_ptxas("there", "12.8"),
            key_with_ptxas("here", "12.8") == key_with_ptxas("here", "13.0"),
        ],
        lambda: [True, False, False, False, False, True, False],
        plain=list,
    )


def by_bare_key():
    """As vLLM does: it notes Inductor's key in one process, and asks by it in another."""
    from torch._inductor.codecache import FxGraphCache

    torch._functorch.config.enable_autograd_cache = False
    plain()
    folder = Path(FxGraphCache._get_tmp_dir())
    probe.record("files", graphs=len(list(folder.glob("*/*/*"))))


def linked():
    """A library of two objects, as a C++ wrapper is."""
    from torch._inductor.codecache import CppCodeCache

    skip_the_header()
    main = 'int half(); extern "C" int answer() { return 2 * half(); }'
    probe.run(
        lambda: CppCodeCache.load(main, optimized_code="int half() { return 21; }").answer(),
        lambda: 42,
        plain=int,
    )


def no_place_for_files():
    import hotstart

    def refuse(*_):
        raise hotstart.Error("no place takes the member as a file")

    hotstart.Entry.path = refuse
    linked()


def wrong_source():
    from torch._inductor.codecache import CppCodeCache
    from torch._inductor.exc import CppCompileError

    def names_a_source_that_exists():
        try:
            CppCodeCache.load("this is not C++")
        except CppCompileError as error:
            return Path(error.cmd[1]).read_text() == "this is not C++"

    probe.run(names_a_source_that_exists, lambda: True, plain=bool)


def workers():
    """Triton kernels that are compiled in Inductor's worker processes, and then tuned."""
    from torch._inductor.async_compile import AsyncCompile
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    torch_spy.before(
        CachingAutotuner, "benchmark_all_configs", lambda *_, **__: probe.compiling("tuning")
    )
    config.compile_threads = 2
    AsyncCompile.warm_pool()
    AsyncCompile.use_process_pool()
    AsyncCompile.wait_pool_ready()
    options = {"max_autotune_pointwise": True}
    compare(lambda compile: [compile(wave, options=options)(ramp(256, 256))[::64, ::64]])


def distilgpt2():
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").to(probe.DEVICE).eval()
    tokens = torch.tensor([[464, 3139, 286, 4881, 318, 262]], device=probe.DEVICE)

    @torch.no_grad()
    def use(compile):
        best = compile(model)(tokens, use_cache=False).logits.topk(3)
        return [best.indices, best.values]

    compare(use)


def ranks():
    """Two steps of data-parallel training, and graphs whose compile itself meets the others."""
    import torch.distributed as dist
    import torch.distributed._functional_collectives as collectives
    from torch._inductor import compile_fx

    dist.init_process_group("gloo")

    def meet(gm, *_, **__):
        if "all_reduce" in gm.code or "tests.scale_" in gm.code:
            with torch._subclasses.fake_tensor.unset_fake_temporarily():
                dist.barrier()

    torch_spy.before(compile_fx, "fx_codegen_and_compile", meet)

    @torch.library.custom_op("tests::scale_", mutates_args=["x"])
    def scale_(x: torch.Tensor) -> None:
        x.mul_(2)

    class Layer(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x).tanh()

    def use(compile):
        torch.manual_seed(0)
        layer = Layer(8, 8)
        model = compile(torch.nn.parallel.DistributedDataParallel(layer))
        optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
        x = ramp(4, 8) + dist.get_rank()
        for _ in range(2):
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()
        total = compile(lambda x: collectives.all_reduce(x * 2, "sum", dist.group.WORLD) + 1)
        compile(lambda x: scale_(x))(x)
        return [layer.weight, total(x)]

    compare(use)
    dist.destroy_process_group()


globals()[sys.argv[1]](*sys.argv[2:])
