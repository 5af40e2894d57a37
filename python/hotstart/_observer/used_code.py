"""The code that one compile used, and the inputs that follow from that."""

import functools
import itertools
import os
import sys
from collections.abc import Callable, Container, Iterable
from enum import Enum
from logging import Logger
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from hotstart import _native
from hotstart._fingerprint.kept import MEMOIZED
from hotstart._fingerprint.libraries import is_standard
from hotstart._fingerprint.scopes import nested, package_of
from hotstart._observer import assumed, facts, modules, registries, settings
from hotstart._observer.assumed import Use
from hotstart._observer.held import Held
from hotstart._observer.inputs import Inputs
from hotstart._observer.memory import code_of, used_by
from hotstart._observer.operations import imported_names

_SUBCLASSES = "__subclasses__"


class UsedCode:
    """Make it as the compile begins. The arguments are those of `Observation`."""

    def __init__(
        self,
        reached: Iterable[object],
        results: Iterable[object],
        counts: Callable[[str], bool],
        *,
        is_frameworks: bool,
    ) -> None:
        self._reached, self._results = list(reached), list(results)
        self._counts = counts
        self._is_frameworks = is_frameworks
        self._hits = {each: _hits(each) for each in self._reached if type(each) in MEMOIZED}
        self._modules, self._path = set(sys.modules), list(sys.path)
        # By id, since equal code in two modules has different globals.
        self._ran: dict[int, Use] = {}
        self._searched: set[str] = set()
        self._abstract: set[str] = set()
        self._follows_calls = False
        self.obstacles: list[str] = []
        packages = {reader: reader.partition(" ")[0] for reader in settings.READERS}
        wanted = (name for name, p in packages.items() if counts(p) or is_standard(p))
        self._settings = {reader: settings.of(reader) for reader in wanted}
        functions = [each for each in self._reached if type(each) is FunctionType]
        self._described = {id(c): (c, f.__globals__) for f in functions for c in nested(f.__code__)}
        lists = any(_SUBCLASSES in code.co_names for code, _ in self._described.values())
        self._held = Held(counts, with_subclasses=lists)

    def begin(self, *, follows_calls: bool) -> bool:
        """Notes what libraries hold, before any code has run. Returns whether to follow calls.

        A library's objects often differ in each process. So if names lead to code that mentions
        one, it matters whether that code runs.
        """
        if not follows_calls:
            self.assume_calls()
            uses = (use for use in self._ran.values() if not _is_standard(use[1]))
            named = (value for use in uses for value in modules.values_named(*use))
            if follows_calls := any(map(_is_object, named)):
                self._ran.clear()
        for code, namespace in (self._described | self._ran).values():
            module = str(namespace.get("__name__"))
            is_library = self._is_library(module)
            if (is_library or self._counts(module)) and not (is_library and follows_calls):
                self._held.note(code, namespace, is_unkeyed=False)
        if handed := [each for each in self._reached if issubclass(type(each), ModuleType)]:
            for code, _ in self._described.values():
                self._held.note_handed(code, list(handed))
        for kind in self._reached:
            if isinstance(kind, type):
                self._held.note_class(kind)
        self._follows_calls = follows_calls
        return follows_calls

    def note_call(self, frame: FrameType) -> None:
        self._ran[id(frame.f_code)] = frame.f_code, frame.f_globals
        # Where the key describes the program's code, this is a hook that a library holds.
        is_unkeyed = bool(self._described) and id(frame.f_code) not in self._described
        self._held.note(
            frame.f_code, frame.f_globals, is_unkeyed=is_unkeyed and not self._is_frameworks
        )

    def note_code(self, function: FunctionType) -> None:
        for code in nested(function.__code__):
            self._ran[id(code)] = code, function.__globals__
            self._held.note(code, function.__globals__, is_unkeyed=False)

    def note_import(self, module: str) -> None:
        self._searched.add(module.partition(".")[0])

    def note_imported(self, module: str) -> None:
        self._held.note_imported(module)

    def end(self) -> None:
        self._held.end()

    def assume_calls(self) -> None:
        def counts(module: str) -> bool:
            return self._counts(module) or self._is_library(module)

        self._ran |= assumed.calls(self._reached, counts, self._is_library)

    def _is_library(self, module: str) -> bool:
        """Whether it counts, and no key describes its code."""
        is_installed = self._counts(module) and modules.is_library(module.partition(".")[0])
        return is_installed or modules.is_counted_standard(module)

    def add_to(self, inputs: Inputs) -> set[str]:
        """Returns the packages that count."""
        uses = (self._described | self._ran).values()
        used = [use for use in uses if self._counts(str(use[1].get("__name__")))]
        named = [list(modules.values_named(*use)) for use in used]
        self._inherit(used, itertools.chain(self._reached, *named), inputs)
        if any(each.name == facts.VARIABLES for each in inputs.found):
            # Those that do not count with the whole environment count if they are spelled out.
            texts = [each for code, _ in used for each in code.co_consts if type(each) is str]
            for name in _native.mentioned_variables(" ".join([*texts, *inputs.texts])):
                inputs.variable(name)
        packages = self._packages(zip(used, named, strict=True), self._described, inputs)
        self._add_modules(packages, inputs)
        self._add_settings(packages, used, inputs)
        for (code, _), values in zip(used, named, strict=True):
            self._add_imports(code, values, inputs)
        # Any of them may be a memoized helper, whose result a later compile takes.
        inputs.callers = [code for code, _ in used if id(code) in self._described]
        self._held.add_to(inputs, has_seen_calls=self._follows_calls)
        for why in self.obstacles:
            inputs.refuse(why)
        inputs.callers = ()
        return packages

    def _add_settings(self, packages: set[str], used: list[Use], inputs: Inputs) -> None:
        asked = assumed.settings_asked_for(used)
        for package in sorted((packages | asked) & self._settings.keys()):
            if (digest := self._settings[package]) is None:
                inputs.refuse(f"{facts.SETTINGS}{package} cannot be read")
            else:
                inputs.add(facts.FACT, facts.SETTINGS + package, digest.encode())
        for code, _ in used:
            if _SUBCLASSES in code.co_names and id(code) not in self._described:
                inputs.refuse(f"{code.co_qualname} asks for a class's subclasses")

    def _add_imports(self, code: CodeType, values: list[object], inputs: Inputs) -> None:
        """What the program may have put in place of the modules that it names or asks about."""
        for module in filter(facts.is_stub, imported_names(code)):
            inputs.fact(facts.MODULE + module)
        abstract = registries.abstract_among([*values, *modules.values_imported(code)])
        for scope in set(abstract) - self._abstract:
            self._abstract.add(scope)
            digest = registries.registered(scope, self._modules)
            inputs.add(facts.FACT, facts.REGISTERED + scope, digest)
        if "modules" in code.co_names and "sys" in code.co_names and code.co_name != "<module>":
            for text in code.co_consts:
                if type(text) is str and text.replace(".", "").isidentifier():
                    inputs.add(facts.FACT, facts.LOADED + text, str(text in self._modules).encode())

    def _inherit(self, used: list[Use], values: Iterable[object], inputs: Inputs) -> None:
        """A memo gives what an earlier call read. So may a framework, for any function."""
        helpers = [v for v in values if type(v) in MEMOIZED and _hits(v) != self._hits.get(v, 0)]
        codes = [*map(code_of, (*helpers, *self._results))]
        codes += (code for code, _ in used if self._is_frameworks)
        inputs.inherit({each for code in codes if code for each in used_by.get(code, set()).copy()})

    def _packages(
        self, used: Iterable[tuple[Use, list[object]]], described: Container[int], inputs: Inputs
    ) -> set[str]:
        """Each library that it used, and each of the program's packages that the key lacks."""
        packages = set(self._searched)
        is_library = functools.cache(modules.is_library)
        for (code, namespace), values in used:
            named = {package_of(namespace), *modules.packages_named(code, values)}
            is_known = self._is_frameworks or id(code) in described or code.co_filename[:1] == "<"
            is_known = is_known and not is_library(package_of(namespace))
            packages |= set(filter(is_library, named)) if is_known else named
            file = namespace.get("__file__")
            if not is_known and file and file != facts.file_of(str(namespace.get("__name__"))):
                inputs.read(file)  # It was loaded by its path.
        if self._is_frameworks:
            packages = {name for name in packages if name not in sys.modules or is_library(name)}
        return set(filter(self._counts, packages))

    def _add_modules(self, packages: set[str], inputs: Inputs) -> None:
        for name in packages.intersection(self._searched).difference(sys.modules):
            inputs.fact(facts.MODULE + name)
        for name, file in modules.loaded_from(packages):
            if not os.path.isfile(file):
                continue
            is_new = name not in self._modules
            if is_new and (inputs.is_made(file) or not self._is_on_path(name)):
                inputs.read(file)
            elif _native.changed_after(inputs.start if is_new else modules.process_start(), file):
                inputs.refuse(f"{file} may have changed since it was imported")
            else:
                inputs.fact(facts.MODULE + name)

    def _is_on_path(self, module: str) -> bool:
        """Whether a lookup finds it, without the changes that the compile makes to `sys.path`."""
        package = module.partition(".")[0]
        home = facts.home_of(package)
        return package in self._modules or home is None or home in map(os.path.abspath, self._path)


def _is_standard(namespace: modules.Namespace) -> bool:
    return is_standard(namespace.get("__name__"))


def _is_object(value: object) -> bool:
    has_state = type(value).__dictoffset__ != 0 and not callable(value)
    return has_state and not issubclass(type(value), Enum | Logger | ModuleType)


def _hits(helper: Any) -> int:
    return int(helper.cache_info().hits)
