"""Gives loaded code the symbols that it needs. LLVM aborts the process if one is missing.

Numba makes a recursive call through a pointer, which it fills once the callee exists. It links
nothing for such a call, since in the compiling process the callee is there anyway.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from hotstart.adapters import Original


class MissingSymbolError(Exception):
    """The entry is intact, but this process cannot use it."""


class IncompleteError(Exception):
    """The entry was compiled inside a cycle of calls, whose first function is not loaded."""


class Symbols(NamedTuple):
    """Those of one library."""

    external: list[str]
    exported: list[str]
    pointers: list[str]
    """The functions that it calls through pointers."""
    foreign_pointers: list[str]
    environments: list[str]


def lower_recursive_call(
    original: Original, lower: Any, fnty: Any, expr: Any, signature: Any
) -> Any:
    """Links in a callee that is finished, as when a function calls itself with other types."""
    callee = fnty.dispatcher_type.dispatcher.overloads.get(signature.args)
    if callee is not None and callee.fndesc.uid == fnty.get_overloads(signature.args).uid:
        module = callee.library._get_module_for_linking()
        module.get_function(callee.fndesc.mangled_name).linkage = "weak_odr"
        lower.context.add_linking_libs([callee.library])
    return original(lower, fnty, expr, signature)


def keep_recursive_functions(numba: Any, library: Any) -> None:
    """Makes whatever links `library` keep the functions that it calls through pointers.

    LLVM sees no call of them, and would drop them. The caller could then not be loaded alone.
    """
    if not library.codegen._rtlinker._resolved:
        return
    prefix = numba.core.codegen.RuntimeLinker.PREFIX
    variables = {each.name for each in library._final_module.global_variables}
    for function in library._get_module_for_linking().functions:
        if prefix + function.name in variables and not function.is_declaration:
            function.linkage = "weak_odr"


def symbols_of(numba: Any, library: Any) -> Symbols:
    module, prefix = library._final_module, numba.core.codegen.RuntimeLinker.PREFIX
    functions = {each.name: each for each in module.functions}
    members = functions | {each.name: each for each in module.global_variables}
    declared = [name for name, each in members.items() if each.is_declaration]
    pointers = [name.removeprefix(prefix) for name in declared if name.startswith(prefix)]
    defined = sorted(functions.keys() - declared)
    return Symbols(
        [name for name in declared if not name.startswith((prefix, "llvm."))],
        [name for name in defined if functions[name].linkage.name == "external"],
        pointers,
        [name for name in pointers if name not in members],
        [name for name in members if name.startswith("_ZN08NumbaEnv")],
    )


def provide(numba: Any, symbols: Symbols, context: Any) -> None:
    """Does only as much of Numba's start-up as the code needs. It takes longer than a load."""
    address_of = sys.modules["llvmlite.binding"].address_of_symbol
    is_defined = context.codegen()._engine.is_symbol_defined
    if not all(map(is_defined, symbols.foreign_pointers)):
        raise IncompleteError
    missing = symbols.external
    numba.core.runtime.rtsys.initialize(context)
    for step in (lambda: None, context.refresh, numba.np.ufunc.parallel._launch_threads):
        step()
        missing = [name for name in missing if not (address_of(name) or is_defined(name))]
        if not missing:
            return
    raise MissingSymbolError(f"it needs the symbol {missing[0]}, which this process lacks")


def load_with_pointers(
    symbols: Symbols, bitcode: bytes, codegen: Any, load: Callable[[], Any]
) -> Any:
    """Numba fills the pointers of code that it compiles, but not those of loaded code."""
    linker = codegen._rtlinker
    if symbols.pointers:
        module = sys.modules["llvmlite.binding"].parse_bitcode(bitcode)
        linker.scan_unresolved_symbols(module, codegen._engine)
    result = load()
    linker._defined.update(symbols.pointers, symbols.exported)
    linker.resolve(codegen._engine)
    return result
