from subjects import Subject

SUBJECT = Subject(
    name="helion",
    files=("helion_program.py", "helion_callee.py", "helion_on_cpu.py"),
    directory_variables=("HELION_CACHE_DIR",),
    # Helion's own cache does not notice this one.
    edit=("helion_callee.py", "x * 3.25", "x * 5.75"),
    edit_explained="code",
    edit_changes=("helion.config",),
    hook="helion.autotuner.local_cache:LocalAutotuneCache.get",
    # The interpreter has one target, so a setting stands for another.
    lesser_target={"HELION_FAST_MATH": "1"},
    target_explained="settings",
    environment={
        "HELION_BACKEND": "pallas",
        "HELION_PALLAS_INTERPRET": "1",
        "HOTSTART_ADAPTERS_OFF": "jax",  # Which kernels it compiles depends on timings.
    },
    uncached_environment={"HELION_SKIP_CACHE": "1"},
    is_ecosystem=True,
)
