from subjects import Subject

SUBJECT = Subject(
    name="triton",
    files=("triton_program.py", "triton_callee.py", "triton_spies.py"),
    directory_variables=("TRITON_CACHE_DIR", "TRITON_HOME"),
    # Triton's own cache does not notice this one.
    edit=("triton_callee.py", "SCALE = tl.constexpr(3.25)", "SCALE = tl.constexpr(5.75)"),
    edit_explained=r"uses\.\w+\.SCALE: 3\.25 -> 5\.75$",
    edit_changes=("triton.kernel",),
    hook="triton.compiler.compiler:compile",
    lesser_target={"TRITON_OVERRIDE_ARCH": "sm80"},
    target_explained="option.arch: sm90 -> sm80",
    uncached_environment={"TRITON_ALWAYS_COMPILE": "1"},
    warm_target=1 / 3,
)
