"""The modules that a compile's code imports, so that it can be noted again once they are there."""

from collections.abc import Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

from hotstart import _imports, _native
from hotstart._fingerprint.scopes import globals_of
from hotstart._observer.operations import imported_names


class Awaited:
    """It reports the event "imported" until it is closed."""

    def __init__(self) -> None:
        self._importers: dict[str, dict[int, CodeType]] = {}

    def add(self, code: CodeType, namespace: Mapping[str, Any]) -> list[str]:
        """Returns the names of the modules that it may import."""
        modules = sorted(set(_imported_by(code, str(namespace.get("__package__") or ""))))
        if modules and not self._importers:
            _imports.watch_each(self._is_wanted, self._announce)
        for module in modules:
            self._importers.setdefault(module, {})[id(code)] = code
        return modules

    def importers_of(self, module: str) -> list[CodeType]:
        """By its own name, or from its package."""
        package, _, name = module.rpartition(".")
        others = (e for e in self._importers.get(package, {}).values() if name in e.co_names)
        return [*self._importers.get(module, {}).values(), *others]

    def close(self) -> None:
        if self._importers:
            _imports.unwatch("", self._announce)

    def _is_wanted(self, module: str) -> bool:
        return bool(self.importers_of(module))

    def _announce(self, module: ModuleType) -> None:
        _native.notify("imported", (str(globals_of(module).get("__name__")),))


def _imported_by(code: CodeType, package: str) -> Iterator[str]:
    """Each name is taken as an absolute one, and as relative to each package above the code."""
    names = imported_names(code)
    if "__import__" in code.co_names or "import_module" in code.co_names:
        names += (each.lstrip(".") for each in code.co_consts if type(each) is str)
    parts = package.split(".") if package else []
    for name in names:
        yield from (name, name.partition(".")[0])
        for n in range(len(parts)):
            yield ".".join(filter(None, (*parts[: n + 1], name)))
