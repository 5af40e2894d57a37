from subjects import Subject

SUBJECT = Subject(
    name="warp",
    files=("warp_program.py", "binaries.py"),
    directory_variables=("WARP_CACHE_PATH",),
    edit=("warp_program.py", "SCALE = 3.25", "SCALE = 5.75"),
    edit_explained="source",
    edit_changes=("warp.module",),
    hook="warp._src.build:build_cpu",
    lesser_target={"PROBE_ARCH": "80"},
    target_explained="arch: 90 -> 80",
    uncached_environment={},
    is_ecosystem=True,
)
