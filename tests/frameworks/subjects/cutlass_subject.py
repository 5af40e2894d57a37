from subjects import Subject

SUBJECT = Subject(
    name="cutlass",
    files=("cutlass_program.py", "binaries.py"),
    directory_variables=("CUTE_DSL_CACHE_DIR",),
    edit=("cutlass_program.py", "SCALE = 3.25", "SCALE = 5.75"),
    edit_explained="module",
    edit_changes=("cutlass.module",),
    hook="cutlass.base_dsl.compiler:Compiler.compile",
    lesser_target={"CUTE_DSL_ARCH": "sm_80"},
    target_explained="pipeline",
    environment={"CUTE_DSL_ARCH": "sm_90a"},
    uncached_environment={"CUTE_DSL_NO_CACHE": "1"},
    is_ecosystem=True,
)
