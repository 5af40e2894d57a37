from subjects import Subject

SUBJECT = Subject(
    name="numba",
    files=("numba_program.py", "numba_library.py", "numba_spy.py"),
    directory_variables=("NUMBA_CACHE_DIR",),
    # A callee's constant in another file, which Numba's own cache overlooks.
    edit=("numba_library.py", "SCALE = 2", "SCALE = 3"),
    edit_explained=r"uses\.\w+(: | changed$)",
    edit_changes=("numba",),
    hook="numba.core.dispatcher:Dispatcher.compile",
    lesser_target={"NUMBA_CPU_NAME": "generic"},
    target_explained="target: .*generic",
)
