from importlib.metadata import distributions

from subjects.jax_subject import SUBJECT

from kinds import Adapter, Edit, added, one_of

ADAPTER = Adapter(
    "jax",
    SUBJECT,
    imports="import jax, jax.extend",
    prelude="""
        import re

        import jax
        import jax.numpy as jnp
        import numpy as np

        jax.config.update("jax_platforms", "cpu")
        X = np.arange(1, 5, dtype=np.float32)
    """,
)


def _program(expression, before="", call="jax.jit(function)(X)"):
    lines = [*before.split("; "), "def function(x):", f"    return {expression}"]
    return "\n".join([*lines, "def result():", f"    return {call}"])


def _helper(scale=2, offset=2):
    return f"def scaled(x, offset={offset}):\n    return x * {scale} + offset"


_CALLER = _program("helper.scaled(x)", "import helper")
# Fast math folds the constants, and so keeps the digits that the first sum would lose. The
# simplifier of JAX 0.10 would do that by itself.
_SUM = "(x + 1e9) - 1e9"
_FAST_MATH = "--xla_disable_hlo_passes=algsimp --xla_cpu_enable_fast_math=$value"
# It cannot store a program with callbacks.
_IS_OLDEST = any(each.version.startswith("0.10.") for each in distributions(name="jax"))
_LOOP_PARTS = (
    "re.findall('outer_dimension_partitions.*', jax.jit(function)"
    ".lower(jax.ShapeDtypeStruct((4096, 4096), 'float32')).compile().as_text())"
)

EDITS = [
    Edit("code", "function", _program("jnp.$value(x)"), one_of("sin", "cos", "exp", "log")),
    Edit("code", "callee", _CALLER, files={"helper.py": _helper(scale="$value")}),
    Edit(
        "code",
        "callback",
        _program("jax.pure_callback(lambda y: np.asarray(y) * $value, x, x)"),
        is_cached=not _IS_OLDEST,
    ),
    Edit("constant", "global", _program("x * SCALE", "SCALE = $value")),
    Edit(
        "constant",
        "one element of a large array",
        _program("(x[0] * TABLE).sum()", "TABLE = np.zeros(100_000, 'f'); TABLE[54_321] = $value"),
    ),
    Edit("default", "callee's parameter", _CALLER, files={"helper.py": _helper(offset="$value")}),
    Edit(
        "closure",
        "captured array",
        _program("make(jnp.full(4, $value.0))(x)", "make = lambda scale: lambda x: x * scale"),
    ),
    Edit(
        "registration",
        "custom_vjp",
        _program(
            "same(x).sum()",
            "same = jax.custom_vjp(lambda x: x); "
            "same.defvjp(lambda x: (x, None), lambda _, g: (g * $value,))",
            "jax.jit(jax.grad(function))(X)",
        ),
    ),
    Edit(
        "registration",
        "custom_jvp",
        _program(
            "same(x).sum()",
            "same = jax.custom_jvp(lambda x: x); same.defjvps(lambda t, *_: t * $value)",
            "jax.jit(jax.grad(function))(X)",
        ),
    ),
    Edit(
        "registration",
        "lowering",
        _program(
            "ours.bind(x)",
            "from jax.interpreters import mlir; ours = jax.extend.core.Primitive('ours'); "
            "ours.def_abstract_eval(lambda x: x); "
            "mlir.register_lowering(ours, mlir.lower_fun(lambda x: x * $value, False))",
        ),
    ),
    Edit(
        "registration",
        "HLO transformation",
        _program("jax.lax.sin(x)", "$value"),
        added(
            "jax.extend.xla.register_hlo_module_transformation("
            r"lambda hlo: hlo.replace(b'\x12\x04sine', b'\x12\x04tanh'), name='ours')"
        ),
        is_cached=False,
    ),
    Edit(
        "registration",
        "partitioning",
        """
        from jax.experimental.custom_partitioning import custom_partitioning

        jax.config.update("jax_num_cpu_devices", 2)
        jax.config.update("jax_remove_custom_partitioning_ptr_from_cache_key", True)
        same = custom_partitioning(lambda x: x)

        def partition(mesh, operands, output):
            return mesh, lambda x: x * $value, output.sharding, (operands[0].sharding,)

        def result():
            same.def_partition(partition, sharding_rule="i -> i")
            split = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "i"), jax.P("i"))
            return jax.jit(same)(jax.device_put(X, split))
        """,
        is_cached=False,
    ),
    Edit(
        "setting",
        "64 bits",
        _program("jnp.ones(1) / 3 + x[0]", "jax.config.update('jax_enable_x64', $value)"),
        one_of(False, True),
    ),
    Edit(
        "setting",
        "random numbers",
        _program(
            "jax.random.uniform(jax.random.key(0), x.shape)",
            "jax.config.update('jax_threefry_partitionable', $value)",
        ),
        one_of(False, True),
    ),
    Edit(
        "setting",
        "compiler option",
        _program(
            _SUM,
            "OPTIONS = {'xla_disable_hlo_passes': 'algsimp', 'xla_cpu_enable_fast_math': $value}",
            "jax.jit(function, compiler_options=OPTIONS)(X)",
        ),
        one_of(False, True),
    ),
    Edit(
        "variable",
        "XLA_FLAGS",
        _program(_SUM),
        one_of("false", "true"),
        environment={"XLA_FLAGS": _FAST_MATH},
    ),
    Edit(
        "variable",
        "file of flags",
        _program(_SUM),
        one_of("false", "true"),
        files={"flags.txt": _FAST_MATH},
        environment={"XLA_FLAGS": "flags.txt"},
    ),
    Edit(
        "variable",
        "NPROC",
        _program("jnp.sin(x)", call=_LOOP_PARTS),
        one_of(1, 2),  # Older releases take no more than the machine has.
        environment={"NPROC": "$value"},
    ),
    Edit("library", "callee", _CALLER, files={"site-packages/helper.py": _helper(scale="$value")}),
]
