"""Makes `inspect_llvm`, `inspect_types` and their kin work on a loaded result.

The LLVM module comes from the entry's bitcode, so it has the symbols of the code that runs. What
Numba's own passes leave behind is in no entry, and is compiled when it is first asked for.
"""

import functools
import warnings
from types import SimpleNamespace
from typing import Any

from hotstart.adapters import Original
from hotstart.adapters._numba.unit import pipeline_of


class Recompile:
    """The compile that a hit has spared. It holds no dispatcher, whose finalizer holds it."""

    def __init__(self, numba: Any, unit: Any, sig: Any, flags: Any, locals: Any) -> None:
        core, target = numba.core, unit.targetdescr
        self._core = core
        self._arguments = (
            *(target.typing_context, target.target_context, unit.py_func),
            *core.sigutils.normalize_signature(sig),
            *(flags.copy(), dict(locals), None, pipeline_of(unit)),
        )
        self.metadata: dict[str, Any] = {}
        """What Numba adds to it after a compile."""

    @functools.cached_property
    def result(self) -> Any:
        with self._core.compiler_lock.global_compiler_lock, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The hit has given them.
            result = self._core.compiler.compile_extra(*self._arguments)
        result.metadata.update(self.metadata)
        return result


def add_timer(
    original: Original, dispatcher: Any, duration: float, cres: Any, lock_name: str
) -> Any:
    """Numba writes to the metadata after each hit, which must not start that compile."""
    if isinstance(cres, _Result):
        cres = SimpleNamespace(metadata=cres.recompile.metadata)
    return original(dispatcher, duration, cres, lock_name)


def make_inspectable(result: Any, code: bytes, exported: list[str], recompile: Recompile) -> Any:
    library = result.library
    library.__class__ = _with(_Library, type(library))
    library._loaded_module = vars(library).pop("_final_module")  # It is empty.
    library._exported, library._compiled_object, library._disable_inspection = exported, code, False

    descriptor = object.__new__(_with(_Descriptor, type(result.fndesc)))
    for base in type(result.fndesc).__mro__:
        for name in set(getattr(base, "__slots__", ())) - {"typemap", "calltypes"}:
            setattr(descriptor, name, getattr(result.fndesc, name))
    descriptor.recompile = recompile
    return _with(_Result, type(result))(*result._replace(fndesc=descriptor, metadata=recompile))


class _Result:
    _fields: tuple[str, ...]

    @property
    def recompile(self) -> Recompile:
        found: Recompile = self[self._fields.index("metadata")]  # type: ignore[index]
        return found

    @property
    def metadata(self) -> Any:
        return self.recompile.result.metadata

    @property
    def type_annotation(self) -> Any:
        return self.recompile.result.type_annotation


class _Descriptor:
    recompile: Recompile

    def __getattr__(self, name: str) -> Any:
        if name not in ("typemap", "calltypes"):
            raise AttributeError(name)
        return getattr(self.recompile.result.fndesc, name)


class _Library:
    _shared_module: Any
    _loaded_module: Any
    _exported: list[str]

    @functools.cached_property
    def _final_module(self) -> Any:
        module = self._shared_module.clone()
        module.name = self._loaded_module.name
        for name in self._exported:
            module.get_function(name).linkage = "external"
        return module


_mixed: dict[type, Any] = {}


def _with(mixin: type, base: type) -> Any:
    if base not in _mixed:
        _mixed[base] = type(base.__name__, (mixin, base), {})
    return _mixed[base]
