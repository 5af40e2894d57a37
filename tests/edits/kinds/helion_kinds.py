"""Any configuration gives the right numbers here, so a stand-in for the timings chooses one.

It takes the block size that the kernel itself returns, and the result is the chosen size.
"""

from subjects.helion_subject import SUBJECT

from kinds import Adapter, Edit, one_of

ADAPTER = Adapter(
    "helion",
    SUBJECT,
    imports="import helion, jax.experimental.pallas",
    prelude="""
        import helion
        import helion.language as hl
        import torch
        from helion.autotuner import FiniteSearch
        from helion.autotuner.local_cache import LocalAutotuneCache

        X = torch.ones(1024)

        def search(self, **_):
            first = self.kernel.compile_config(self.configs[0])(*self.args)[0]
            fast = 2 if self.settings.fast_math else 1
            return helion.Config(block_sizes=[int(first) * fast])

        FiniteSearch.autotune = search

        def chosen(function, *arguments, **settings):
            bound = helion.kernel(function, **settings).bind((X, *arguments))
            configs = [helion.Config(block_sizes=[size]) for size in (128, 256, 512)]
            tuner = LocalAutotuneCache(FiniteSearch(bound, (X, *arguments), configs))
            return tuner.autotune().block_sizes
    """,
    suite="ecosystem",
)
_SIZES = one_of(128, 256)


def _kernel(expression, before="", parameter="", given=""):
    return f"""
        {before}
        def kernel(x, {parameter}):
            out = torch.empty_like(x)
            for tile in hl.tile(x.size(0)):
                out[tile] = {expression}
            return out

        def result():
            return chosen(kernel, {given})
    """


EDITS = [
    Edit("code", "kernel", _kernel("x[tile] * $value"), _SIZES),
    Edit("code", "callee", _kernel("f(x[tile])", "def f(x): return x * $value"), _SIZES),
    Edit(
        "default",
        "of a callee",
        _kernel("f(x[tile])", "def f(x, n=$value): return x * n"),
        _SIZES,
    ),
    Edit(
        "code",
        "argument",
        _kernel("f(x[tile])", parameter="f", given="lambda x: x * $value"),
        _SIZES,
    ),
    Edit(
        "library",
        "callee",
        _kernel("callee.scaled(x[tile])", "import callee"),
        _SIZES,
        files={"site-packages/callee.py": "def scaled(x): return x * $value"},
    ),
    Edit(
        "setting",
        "fast math",
        _kernel("x[tile] * 128", given="fast_math=$value"),
        one_of(True, False),
    ),
]
