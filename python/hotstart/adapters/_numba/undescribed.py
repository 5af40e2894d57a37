"""Libraries' functions that Numba compiles though the key does not describe them.

An overload may return any function, such as one that a library's helper has chosen. Python never
runs that, so an observer would not see what it reads, nor the units that it calls.
"""

from types import FunctionType
from typing import Any

from hotstart.adapters._numba.extensions import Extension
from hotstart.adapters._numba.graph import Graphs
from hotstart.adapters._numba.origin import is_foreign, is_test
from hotstart.adapters._numba.unit import UnitWalk, parts_of
from hotstart.adapters.kit.code import library_of, nested


class Undescribed:
    """Those of one compile. `units` are the ones that its key describes."""

    def __init__(self, graphs: Graphs, units: list[Any], observation: Any) -> None:
        self._graphs, self._observation = graphs, observation
        self._units = set(units)
        self._codes = {
            id(code)
            for unit in units
            for function in _foreign_functions(parts_of(unit))
            for code in nested(function.__code__)
        }

    def note(self, function: object) -> None:
        """Numba is about to read its bytecode."""
        for each in _foreign_functions([function]):
            if id(each.__code__) not in self._codes and _is_librarys(each):
                try:
                    why = self._follow(each)
                except Exception as error:
                    why = f"cannot be read: {error!r}"
                if why:
                    self._observation.refuse(f"{each.__qualname__} {why}")

    def _follow(self, function: FunctionType) -> str | None:
        """Makes conditions of what it leads to. Says why, if those cannot cover it."""
        pending: list[Any] = [Extension([function])]
        for unit in pending:
            walk = UnitWalk(self._graphs.numba, self._graphs.extensions)
            walk.add_unit(unit)
            walk.finish()
            for each in _foreign_functions(walk.reached):
                self._codes.add(id(each.__code__))
                self._observation.note_code(each)
            if not all(map(_is_librarys, _foreign_functions(parts_of(unit)))):
                return "leads from a library to the program's own code"
            for callee in walk.callees:
                if callee not in self._units:
                    self._units.add(callee)
                    pending.append(callee)
                    past = self._graphs.past_of(callee)
                    if past.versions or past.has_unseen_code:
                        return "calls code that was compiled earlier, with the values of that time"
        return None


def _is_librarys(function: FunctionType) -> bool:
    namespace = function.__globals__
    return library_of(namespace) is not None and not is_test(namespace.get("__name__"))


def _foreign_functions(values: list[Any]) -> list[FunctionType]:
    return [each for each in values if type(each) is FunctionType and is_foreign(each)]
