import sys

from subjects import Subject

SUBJECT = Subject(
    name="flydsl",
    files=("flydsl_program.py", "binaries.py"),
    directory_variables=("FLYDSL_RUNTIME_CACHE_DIR",),
    edit=("flydsl_program.py", "SCALE = 3.25", "SCALE = 5.75"),
    edit_explained="module",
    edit_changes=("flydsl.module",),
    hook="flydsl.compiler.jit_function:MlirCompiler.compile",
    lesser_target={"FLYDSL_GPU_ARCH": "gfx90a"},
    target_explained="pipeline",
    environment={
        "FLYDSL_GPU_ARCH": "gfx942",
        "COMPILE_ONLY": "1",
        "ROCM_PATH": f"{sys.prefix}/rocm",
    },
    uncached_environment={"FLYDSL_RUNTIME_ENABLE_CACHE": "0"},
    is_ecosystem=True,
)
