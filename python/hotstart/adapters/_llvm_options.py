"""Notes the options that a program gives LLVM through llvmlite, for the keys of Numba.

LLVM cannot be asked for them, and programs set them before they import Numba.
"""

from typing import Any

from hotstart.adapters import Hooks, Original

given: list[str] = []
# It has a member if no option can have been set unseen.
on_time: set[Hooks] = set()


def attach(hooks: Hooks) -> None:
    def set_option(original: Original, name: str, option: str) -> Any:
        if option not in given[-1:]:  # Both adapters may have made this patch.
            given.append(option)
        return original(name, option)

    if hooks.saw_import_of("llvmlite"):
        on_time.add(hooks)
        hooks.on_detach(lambda: on_time.discard(hooks))
    hooks.wrap_later("llvmlite.binding", "set_option", set_option, ("name", "option"))
