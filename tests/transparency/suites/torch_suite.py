from subjects.torch_subject import SUBJECT

from suites import Part

# It holds the modules that the tests import by bare names.
_OPTIONS = ("--noconftest", "-o", "pythonpath={source}/test")


def files(name, *names, at_least, only="", **more):
    chosen = (*(f"{{source}}/test/{file}.py" for file in names), "-k", only)
    return Part(
        name=f"torch-{name}",
        subject=SUBJECT,
        spy="torch_spy",
        tests=(*_OPTIONS, *chosen),
        # Else each test builds the probes and the header again, in the run without Hotstart.
        environment={"INDUCTOR_TEST_DISABLE_FRESH_CACHE": "1"},
        at_least=at_least,
        **more,
    )


def program(name, **more):
    return Part(
        name=f"torch-{name}", subject=SUBJECT, spy="torch_spy", program=f"{name}_program.py", **more
    )


PARTS = [
    files(
        "operators",
        "test_custom_ops",
        "inductor/test_auto_functionalize",
        "higher_order_ops/test_with_effects",
        at_least=200,
    ),
    files(
        "autograd",
        "dynamo/test_aot_autograd",
        "dynamo/test_autograd_function",
        "dynamo/test_activation_checkpointing",
        "dynamo/test_hooks",
        "dynamo/test_subclasses",
        at_least=150,
    ),
    files(
        "aot",
        "functorch/test_aotdispatch",
        only="TestAOTDispatch or TestAOTModuleSimplified",
        at_least=10,
    ),
    files(
        "passes",
        "inductor/test_custom_lowering",
        "inductor/test_custom_post_grad_passes",
        "inductor/test_inplacing_pass",
        "inductor/test_config",
        "higher_order_ops/test_invoke_subgraph",
        at_least=20,
    ),
    files(
        "dynamo",
        "dynamo/test_functions",
        "dynamo/test_ctx_manager",
        "dynamo/test_decorators",
        "dynamo/test_modes",
        at_least=400,
    ),
    files(
        "shapes",
        "dynamo/test_unspec",
        "dynamo/test_recompiles",
        at_least=30,
    ),
    files(
        "inductor",
        "inductor/test_torchinductor_dynamic_shapes",
        only="custom or mutable or mutation or rand or dropout or constant or item or unbacked",
        at_least=50,
    ),
    files(
        "caches",
        "dynamo/test_aot_autograd_cache",
        "inductor/test_codecache",
        only="not remote and not cuda",
        at_least=10,
    ),
    program("training"),
    program("generate"),
    program("timm", in_slice=True),
]
