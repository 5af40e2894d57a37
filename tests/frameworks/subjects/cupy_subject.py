from subjects import Subject

SUBJECT = Subject(
    name="cupy",
    files=("cupy_program.py", "binaries.py", "cupy_without_gpu.py"),
    directory_variables=("CUPY_CACHE_DIR",),
    edit=("cupy_program.py", "SCALE = 3.25", "SCALE = 5.75"),
    edit_explained="source",
    edit_changes=("cupy.kernel",),
    hook="cupy.cuda.compiler:_NVRTCProgram.compile",
    lesser_target={"PROBE_ARCH": "80"},
    target_explained="options",
    uncached_environment={"CUPY_CACHE_IN_MEMORY": "1"},
    is_ecosystem=True,
)
