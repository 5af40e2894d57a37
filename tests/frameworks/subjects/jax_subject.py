from subjects import Subject

SUBJECT = Subject(
    name="jax",
    files=("jax_program.py", "jax_spy.py"),
    directory_variables=("JAX_COMPILATION_CACHE_DIR",),
    edit=("jax_program.py", "SCALE = 2.0", "SCALE = 3.0"),
    edit_explained="program changed: the function's code",
    edit_changes=("jax.jit_compiled_network",),
    hook="jax._src.compiler:_cache_write",
    lesser_target={"XLA_FLAGS": "--xla_cpu_max_isa=AVX2"},
    target_explained="options: adds --xla_cpu_max_isa=AVX2",
    # Several processes share one GPU.
    environment={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
    stock_environment={"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"},
    uncached_environment={"JAX_ENABLE_COMPILATION_CACHE": "false"},
)
