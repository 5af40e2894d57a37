"""The fingerprint of a kernel's source, and of all that the compiler reads through it.

Triton's own hash misses a constant that is reached through a module (`config.SCALE`) or is the
default of a callee's parameter, takes `1` and `"1"` for the same constant, and can depend on
addresses.
"""

import ast
import contextlib
import functools
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

from hotstart.adapters._triton.package import JIT, KNOBS
from hotstart.adapters.kit.code import STANDARD, Walk, attributes_set_on, cells_of

_Chain = tuple[str, ...]  # `a.b.c` is ("a", "b", "c").
_CLASS_UPKEEP = re.compile(r"_.*_|_abc_impl")


class _KernelWalk(Walk):
    def library(self, namespace: Mapping[str, Any]) -> str | None:
        name = f"{namespace.get('__name__')}."
        # `triton_key` is in every key, but does not cover Gluon.
        if name.startswith("triton.") and not name.startswith("triton.experimental."):
            return "triton"
        return super().library(namespace)

    def attributes_of(self, module: ModuleType, mentioned: set[str]) -> Iterable[str]:
        return () if self.library(vars(module)) == "triton" else mentioned

    def substitute(self, value: Any) -> object:
        jit = sys.modules[JIT]
        if isinstance(value, type | FunctionType):
            self._add_if_possible(self._constants_of(value))
        if not isinstance(value, jit.JITCallable):
            return value
        if hasattr(value, "__func__"):
            return value.__func__, value.__self__
        if f"{value.__module__}.".startswith("triton.language."):
            # Its text can be replaced in memory, and so can that of its callees.
            callees = [v for _, v in _references(value) if isinstance(v, jit.JITFunction)]
            return value.__module__, value.__qualname__, value.src, *callees
        self.reads.update(re.findall(r"\w+", value.src))
        self.name_part(value.__qualname__, Walk.digest_of(value.src)[:16])
        references = list(_references(value))
        for chain, each in references:
            is_wrapped = type(each) is sys.modules["triton.language"].constexpr
            self.name_constant(".".join(chain), vars(each)["value"] if is_wrapped else each)
        # The line is in the binary's debug information. So is the path, which must not count.
        parts = [value.src, value.starting_line_number, attributes_set_on(value), *references]
        if type(value).cache_key is not jit.JITCallable.cache_key:
            parts.append(value.cache_key)
        # Python runs a constexpr function, so its code can reach more than its text shows.
        parts.append(value.noinline if isinstance(value, jit.JITFunction) else value.fn)
        return tuple(parts)

    def _constants_of(self, code: type | FunctionType) -> list[tuple[str, object]]:
        """What a kernel can take from a library's class or function, beside its name."""
        bases = code.__mro__ if isinstance(code, type) else (code,)
        homes = ((base, sys.modules.get(base.__module__)) for base in bases)
        installed = (
            base
            for base, home in homes
            if self.library(getattr(home, "__dict__", {})) not in (None, STANDARD, "triton")
        )
        return [
            (name, each)
            for base in installed
            for name, each in vars(base).items()
            if not _CLASS_UPKEEP.fullmatch(name) and not hasattr(type(each), "__get__")
        ]


class _ArgumentWalk(_KernelWalk):
    def attributes_of(self, module: ModuleType, mentioned: set[str]) -> Iterable[str]:
        """The kernel that takes some of them is not part of this walk."""
        if self.library(vars(module)) != "triton":
            self.place = "a constexpr argument"
            self.refuse(f"holds the module {module.__name__}", "Pass its values instead")
        return ()


describe, describe_argument = _KernelWalk.field_of, _ArgumentWalk.field_of
"""They raise TypeError for what no key can describe."""


def kernel_fields(kernel: object) -> dict[str, object]:
    """Its fingerprint, and the parts of that which `why` can name."""
    digest, parts = _KernelWalk.digest_and_parts(kernel)
    return {"source": digest, **{f"uses.{name}": value for name, value in parts.items()}}


def _references(function: Any) -> Iterator[tuple[_Chain, object]]:
    """The globals and captured variables that the function's text names, with their values."""
    captured = cells_of(function.fn)
    for chain, is_shadowed in _chains(function.src):
        scope = captured if chain[0] in captured else function.__globals__
        if chain[0] not in scope:
            continue
        value = scope[chain[0]]
        if is_shadowed and not _is_readable(value, has_attributes=len(chain) > 1):
            continue
        with contextlib.suppress(AttributeError):  # Only in a branch that is never compiled.
            yield chain, functools.reduce(getattr, chain[1:], value)


def _is_readable(value: object, *, has_attributes: bool) -> bool:
    """Whether a kernel may read this global before it assigns to a local of the same name."""
    language = sys.modules["triton.language"]
    if isinstance(value, language.constexpr | language.dtype | sys.modules[JIT].JITCallable):
        return True
    if isinstance(value, type(sys)):
        return has_attributes
    is_allowed = sys.modules[KNOBS].compilation.allow_non_constexpr_globals
    return is_allowed and isinstance(value, int | float | str | tuple)


@functools.lru_cache(maxsize=1024)
def _chains(source: str) -> list[tuple[_Chain, bool]]:
    """Each dotted name that is read, and whether the function also assigns to its first part."""
    (function,) = ast.parse(source).body
    assert isinstance(function, ast.FunctionDef)
    header, body = _Names(), _Names()
    header.visit(function.args)
    for statement in function.body:
        body.visit(statement)
    found = {c: c[0] in body.bound for c in body.read if c[0] not in header.bound}
    return sorted((found | dict.fromkeys(header.read, False)).items())


class _Names(ast.NodeVisitor):
    def __init__(self) -> None:
        self.read: set[_Chain] = set()
        self.bound: set[str] = set()

    def visit_arg(self, node: ast.arg) -> None:
        self.bound.add(node.arg)
        self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.read.add((node.target.id,))
        self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self.read.add((node.id,))
        else:
            self.bound.add(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        attributes: list[str] = []
        owner: ast.expr = node
        while isinstance(owner, ast.Attribute):
            attributes.insert(0, owner.attr)
            owner = owner.value
        if isinstance(owner, ast.Name):
            self.read.add((owner.id, *attributes))
        else:
            self.visit(owner)
