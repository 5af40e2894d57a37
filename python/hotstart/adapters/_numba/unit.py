"""The fingerprint of one unit: a function or a registration that Numba compiles on its own.

The other units that it reaches are left as numbered holes, for the call graph to fill.
"""

import ctypes
import random
import sys
from collections.abc import Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from hotstart.adapters._numba.extensions import Extension, Extensions
from hotstart.adapters._numba.known import ATOMS
from hotstart.adapters._numba.origin import FOUNDATION, is_foreign, is_test
from hotstart.adapters.kit.code import (
    STANDARD,
    Walk,
    attributes_set_on,
    cells_of,
    library_of,
    package_of,
)

# Numba copies an array up to this size into the code, and refers to a larger one by its address.
_LARGEST_CONSTANT = 10**6


class UnitWalk(Walk):
    """Sees values as Numba does, which freezes into the code whatever a function reads."""

    def __init__(self, numba: Any, extensions: Extensions) -> None:
        super().__init__()
        self._numba = numba
        self._extensions = extensions
        self._compiled_functions: set[int] = set()
        self._is_branch = False
        self.callees: list[Any] = []
        self.known: list[Any] = []
        """What an entry must get back as the very same object, in an order that any process has."""
        self.captured: list[Any] = []
        """Those of them that closures hold."""
        self.refusals: list[str] = []

    def add_unit(self, unit: Any) -> None:
        parts = parts_of(unit)
        self._compiled_functions.update(id(part) for part in parts if is_foreign(part))
        self.add(parts)
        if not isinstance(unit, Extension):
            self.add((type(unit), declared_locals(unit.locals), pipeline_of(unit)))
            self.add(attributes_set_on(unit))
            if unit.targetoptions.get("debug") or self._numba.config.DEBUGINFO_DEFAULT:
                code = unit.py_func.__code__
                self.add((code.co_filename, tuple(code.co_lines())))

    def refuse(self, why: str, way_out: str = "") -> None:
        self.refusals.append(f"{self.place} {why}")

    def branch(self) -> "UnitWalk":
        other = super().branch()
        other._is_branch = True
        return other

    def library(self, namespace: Mapping[str, Any]) -> str | None:
        if is_test(namespace.get("__name__")):
            return None
        return STANDARD if package_of(namespace) in FOUNDATION else library_of(namespace)

    def library_of_function(self, function: FunctionType) -> str | None:
        is_compiled = id(function) in self._compiled_functions
        library = None if is_compiled else super().library_of_function(function)
        if library is None and not self._is_branch:
            cells = cells_of(function).values()
            self.known += [function.__globals__, *cells]
            self.captured += [each for each in cells if type(each) not in ATOMS]
        return library

    def library_of_import(self, package: str) -> str | None:
        return package if self.refusals else None  # No import is made for a key that cannot be.

    def follows_attributes(self, module: ModuleType) -> bool:
        return True

    def attributes_of(self, module: ModuleType, mentioned: set[str]) -> Iterable[str]:
        """Numba's `getattr` takes only a literal. NumPy warns of some names that it lacks."""
        return mentioned & set(dir(module)) if package_of(vars(module)) in FOUNDATION else mentioned

    def substitute(self, value: Any) -> object:
        # Of an abstract class, isinstance asks each subclass in turn, and Numba has hundreds.
        numba, classes = self._numba, type(value).__mro__
        if Extension in classes:
            return self._hole(value)
        if ModuleType in classes and _is_compilers(value.__name__):
            return value.__name__
        is_type = numba.types.Type in classes
        is_dispatcher = numba.core.dispatcher.Dispatcher in classes
        is_ufunc = numba.np.ufunc.ufunc_base.UfuncBase in classes
        is_code = is_dispatcher or is_ufunc or type in classes or FunctionType in classes
        if (is_type or is_code) and not self._is_branch:
            self.known.append(value)
        if is_dispatcher:
            return self._hole(value) if is_foreign(value.py_func) else value.py_func
        if is_ufunc:
            return self._ufunc(value)
        if is_type:
            return type(value), self._parameters(value)
        if self.refusals and not is_code:
            return None  # There will be no key, and only the callees are still of use.
        if any(kind in classes for kind in self._extensions.machinery):
            return type(value)
        if value is numba.core.compiler_machinery._pass_registry:
            return "passes"  # They keep traces of earlier compiles, which hits do not leave.
        if _is_a(value, "llvmlite.ir", "Type") or _is_a(value, "llvmlite.ir", "Constant"):
            return type(value), str(value), getattr(value, "elements", None)  # It keeps its text.
        if isinstance(value, numba.core.typing.Signature):
            return value.return_type, value.args
        if _is_a(value, "numba.experimental.jitclass.base", "JitClassType"):
            return value.class_type
        if _is_a(value, "numba.stencils.stencil", "StencilFunc"):
            return self._stencil(value)
        if _is_a(value, "numpy.random", "RandomState") or isinstance(value, random.Random):
            return type(value)  # Compiled code draws from Numba's own generator.
        if value is numba.set_num_threads:
            return "set_num_threads", numba.config.NUMBA_NUM_THREADS
        if any(value is each for each in (numba.gdb, numba.gdb_init)):
            return value.__name__, numba.config.GDB_BINARY
        if self._is_address(value):
            self.refuse(f"holds a value that Numba refers to by address ({type(value).__name__})")
            return None
        self._add_registrations(value)
        return value

    def _add_registrations(self, value: Any) -> None:
        if is_foreign(value):
            # Code and entries refer to it by this name.
            self.add((getattr(value, "__module__", None), self._extensions.about(value)))
        elif is_foreign(type(value)):
            try:
                self.add(self._numba.typeof(value, self._numba.core.typing.typeof.Purpose.constant))
            except (ValueError, self._numba.core.errors.NumbaError):
                self.add("untyped")

    def _hole(self, unit: Any) -> int | None:
        if self._is_branch:  # Its number would depend on the order of the set.
            self.refuse("holds a set of compiled functions")
            return None
        self.callees.append(unit)
        return len(self.callees)

    def _ufunc(self, ufunc: Any) -> object:
        kernel = ufunc._dispatcher
        builder = getattr(ufunc, "gufunc_builder", None)
        layout = builder and (builder.signature, builder.targetoptions, builder.writable_args)
        is_closed = ufunc._frozen or not getattr(ufunc, "_is_dynamic", True)
        signatures = is_closed and list(kernel.overloads)
        return self._hole(kernel), layout or ufunc.identity, signatures

    def _stencil(self, stencil: Any) -> object:
        """Its kernel read its globals when it was decorated."""
        ir = self._numba.core.ir
        blocks = stencil.kernel_ir.blocks.values()
        values = [each.value for block in blocks for each in block.find_insts(ir.Assign)]
        frozen = [each.value for each in values if isinstance(each, ir.Global | ir.FreeVar)]
        constants = [each for each in frozen if not isinstance(each, ModuleType)]
        return stencil.kernel_ir.func_id.func, stencil.mode, stencil.options, constants

    def _parameters(self, kind: Any) -> object:
        """What tells a type from others of its class. That is its key, unless it has an address."""
        types, classes = self._numba.types, type(kind).__mro__
        if types.ClassType in classes:
            methods = kind.jit_methods, kind.jit_props, kind.jit_static_methods
            return kind.class_name, dict(kind.struct), methods, kind.instance_type
        if types.ClassInstanceType in classes or types.ClassDataType in classes:
            return kind.class_type
        if types.Dispatcher in classes:
            return kind.dispatcher
        if types.DeferredType in classes:
            # Other compiles count on this one to have completed its LLVM type.
            self.refuse("holds a deferred type")
            return None
        if types.Omitted in classes:
            return kind.value
        if types.Literal in classes:
            return kind.literal_value
        if types.StructRef in classes:
            return kind.field_dict
        if types.BaseFunction in classes and not hasattr(kind, "sig"):
            return kind.typing_key
        return kind.key

    def _is_address(self, value: Any) -> bool:
        if isinstance(value, sys.modules["numpy"].ndarray):
            return bool(value.nbytes > _LARGEST_CONSTANT or not value.flags.forc)
        is_cfunc = _is_a(value, "numba.core.ccallback", "CFunc")
        return is_cfunc or isinstance(value, ctypes._CFuncPtr)  # type: ignore[attr-defined]


def parts_of(unit: Any) -> list[Any]:
    return unit.parts if isinstance(unit, Extension) else [unit.py_func]


def pipeline_of(unit: Any) -> Any:
    default = sys.modules["numba.core.compiler"].Compiler
    return getattr(getattr(unit, "_compiler", unit), "pipeline_class", default)


def declared_locals(locals: Mapping[str, Any]) -> dict[str, Any]:
    """As it compiles, Numba adds a variable's other names, such as `x.1`, to the user's table."""
    return {
        name: kind
        for name, kind in locals.items()
        if "." not in name or locals.get(name.partition(".")[0]) != kind
    }


def _is_compilers(module: str) -> bool:
    """Numba's closures hold such modules, for which its version and its settings stand."""
    return module.startswith(("llvmlite.", "numba.core."))


def _is_a(value: object, module: str, name: str) -> bool:
    """isinstance, for a class of a module that is imported only when it is used."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
