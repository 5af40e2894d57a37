"""Quick scans of bytecode. A compile may import thousands of modules, and `dis` is too slow."""

import dis
import sys
from collections.abc import Iterator
from types import CodeType

_CACHE, _IMPORT = dis.opmap["CACHE"], dis.opmap["IMPORT_NAME"]
# By operation, how many of its argument's low bits are flags.
_VARIABLES = {dis.opmap["LOAD_GLOBAL"]: 1, dis.opmap["LOAD_NAME"]: 0}
_ATTRIBUTES = {dis.opmap["LOAD_METHOD"]: 0} if sys.version_info < (3, 12) else {}
_ATTRIBUTES[dis.opmap["LOAD_ATTR"]] = int(sys.version_info >= (3, 12))


def imported_names(code: CodeType) -> list[str]:
    """Those of its import statements, without their dots in front."""
    if _IMPORT not in code.co_code[::2]:
        return []
    return [code.co_names[n] for operation, n in _operations(code) if operation == _IMPORT]


def global_paths(code: CodeType) -> set[tuple[str, ...]]:
    """Each global that it loads, with the attributes that it takes from that at once."""
    paths = set()
    path: list[str] = []
    for operation, n in _operations(code):
        if path and operation in _ATTRIBUTES:
            path.append(code.co_names[n >> _ATTRIBUTES[operation]])
            continue
        if path:
            paths.add(tuple(path))
        path = [code.co_names[n >> _VARIABLES[operation]]] if operation in _VARIABLES else []
    return paths


def is_only_for_a_script(code: CodeType, name: str) -> bool:
    """Whether each mention of that name is below `if __name__ == "__main__"`."""
    if code.co_name != "<module>" or "__main__" not in code.co_consts:
        return False
    steps, end = list(dis.get_instructions(code)), 0
    for n, step in enumerate(steps):
        if step.argval == "__main__" and steps[n + 1].argval == "==":
            jump = next(each for each in steps[n + 2 :] if each.opname != "EXTENDED_ARG")
            end = max(end, jump.argval) if jump.opname.endswith("IF_FALSE") else end
        elif step.argval == name and step.offset >= end:
            return False
    return True


def _operations(code: CodeType) -> Iterator[tuple[int, int]]:
    high = 0
    for operation, argument in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        if operation == dis.EXTENDED_ARG:
            high = (high | argument) << 8
        elif operation != _CACHE:
            yield operation, high | argument
            high = 0
