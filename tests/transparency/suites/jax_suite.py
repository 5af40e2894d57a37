import dataclasses

from subjects.jax_subject import SUBJECT

from suites import Part

# Given a directory, JAX says more of its misses than the tests expect, with or without Hotstart.
_SUBJECT = dataclasses.replace(SUBJECT, directory_variables=())
_EXCUSED = {
    r"CacheTest::test_(pmap|min_compile_time|cache_write_with\w+0|xla_autofdo\w+)$": (
        "They count the files in JAX's cache"
    ),
    r"CacheTest::test_(jit|jit_with_host_callback|dump_on_cache_hit|cache_\w+_metric0?)$": (
        "They empty JAX's cache, and count the misses and hits that follow"
    ),
    r"CacheTest::test_cache_(read|write)_warning$": (
        "They break JAX's cache, and expect its warning"
    ),
    r"CacheTest::test_persistent_cache_(enable_xla_caches|miss_logging_with_explain)$": (
        "They expect JAX's directory and its thresholds to be used"
    ),
}
_HITS = ("::test_(cache_misses_metric1|persistent_cache_hit_logging)$",)
_QUICK = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}


def files(name, *names, at_least, only="", optimized=False, **more):
    return Part(
        name=f"jax-{name}",
        subject=_SUBJECT,
        spy="jax_spy",
        tests=("--noconftest", *(f"{{source}}/tests/{file}_test.py" for file in names), "-k", only),
        environment={"JAX_PLATFORMS": "cpu", "JAX_NUM_GENERATED_CASES": "1"}
        | ({} if optimized else _QUICK),
        at_least=at_least,
        **more,
    )


def program(name, **more):
    return Part(
        name=f"jax-{name}",
        subject=_SUBJECT,
        spy="jax_spy",
        program=f"{name}_program.py",
        environment={"JAX_PLATFORMS": "cpu"},
        **more,
    )


PARTS = [
    files("jit", "api", "jax_jit", only="JitTest", at_least=80),
    files("callbacks", "python_callback", "jaxpr_effects", "debugging_primitives", at_least=280),
    files("sharding", "pjit", "layout", optimized=True, at_least=750),
    files("aot", "aot", "export", "pickle", at_least=150),
    files("shapes", "shape_poly", only="not PolyHarnessesTest", at_least=280),
    files(
        "operators", "custom_partitioning", "ffi", "buffer_callback", "xla_transform", at_least=100
    ),
    files("autodiff", "custom_api", only="not 3Test", at_least=180),
    files("metadata", "metadata", "name_stack", "xla_metadata", at_least=75),
    files(
        "caches", "compilation_cache", "cache_key", at_least=30, excused=_EXCUSED, expect_hits=_HITS
    ),
    program("flax"),
    program("equinox", in_slice=True),
    program("diffrax"),
]
