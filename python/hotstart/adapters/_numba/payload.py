"""Turns a compile's result into an entry's files, and back.

Numba's own format is a pickle of the result, which has gaps that this fills. What cannot be
imported comes back as a copy. A function that is in no module does not come back, and a generator
comes back unfit to be called from compiled code.
"""

import copy
import pickle
from typing import Any, NamedTuple

import hotstart
from hotstart.adapters._numba.bindings import Bindings
from hotstart.adapters._numba.inspection import Recompile, make_inspectable
from hotstart.adapters._numba.known import Known
from hotstart.adapters._numba.linking import Symbols, load_with_pointers, provide, symbols_of
from hotstart.adapters._numba.places import Origin, Places, position_of
from hotstart.adapters.kit.given_warnings import Given

_RESULT, _NEEDS, _WARNINGS = "result.pickle", "needs.pickle", "warnings.pickle"


class ObstacleError(Exception):
    """Why a result would not work in another process, or would not work the same."""


class _Needs(NamedTuple):
    """What must be in place before the code is loaded. The numbers are those of known objects."""

    initializers: list[Any]
    symbols: Symbols
    origin: Origin
    # The code holds pickles too, which find a class or a compiled function by an id, if it has one.
    classes: dict[str, int]
    dispatchers: dict[str, int]
    # What each environment, and each block in object mode, holds.
    holdings: dict[str, list[int]]


class Payload:
    """The first of the known objects is the function."""

    def __init__(self, numba: Any, known: Known, bindings: Bindings, places: Places) -> None:
        self._numba = numba
        self._known = known
        self._bindings = bindings
        self._places = places
        self._classes = numba.cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
        self._dispatchers = numba.core.dispatcher._MemoMixin._memo

    def pack(self, result: Any, warnings: list[Given]) -> dict[str, bytes]:
        """Raises ObstacleError."""
        if result.library.has_dynamic_globals:
            raise ObstacleError("its code holds an address in this process")
        if any(not each.can_cache for each in result.lifted):
            raise ObstacleError("it has loops that are compiled apart")
        try:
            return self._pack(result, warnings)
        except pickle.PicklingError as error:
            raise ObstacleError(f"it cannot be pickled: {error}") from None

    def unpack(
        self, entry: hotstart.Entry, context: Any, recompile: Recompile
    ) -> tuple[Any, list[Given], Any]:
        """The result, the warnings of its compile, and the moves of their places."""
        needs, known = _Needs(*pickle.loads(entry[_NEEDS])), self._known
        meanings = self._meanings(needs)
        self._bindings.check(meanings)
        for initialize in needs.initializers:
            initialize()
        provide(self._numba, needs.symbols, context)
        self._bindings.bind(meanings)
        self._classes.update({k: known[number] for k, number in needs.classes.items()})
        self._dispatchers.update({k: known[number] for k, number in needs.dispatchers.items()})

        parts, resumer, blocks = known.loads(entry[_RESULT])
        _, _, (code, bitcode) = parts[0]
        rebuild = self._numba.core.compiler.CompileResult._rebuild
        result = load_with_pointers(
            needs.symbols, bitcode, context.codegen(), lambda: rebuild(context, *parts)
        )
        result.library._reload_init.update(needs.initializers)  # Its callers inherit them.
        result.library._blocks = blocks  # The code finds them only while they live.
        if resumer:  # Its callers look it up here.
            context.insert_generator(self._generator_type(result), resumer, [result.library])
        moves = self._places.arrive(needs.origin, known, code)
        warnings = [Given(*each) for each in known.loads(entry[_WARNINGS])]
        return make_inspectable(result, code, needs.symbols.exported, recompile), warnings, moves

    def _pack(self, result: Any, warnings: list[Given]) -> dict[str, bytes]:
        core, known = self._numba.core, self._known
        library = result.library.serialize_using_object_code()
        _, _, (code, _) = library
        symbols = symbols_of(self._numba, result.library)
        classes = self._numbered(_named_in(code, b"_make_skeleton_", self._classes), "class")
        named = _named_in(code, b"custom_rebuild", self._dispatchers)
        blocks = {k: v for k, v in named.items() if isinstance(v, core.dispatcher.LiftedCode)}
        functions = {k: v for k, v in named.items() if k not in blocks}

        # Numba's own list leaves out the environments of functions that are in no module.
        environments = list(
            filter(None, map(core.environment.lookup_environment, symbols.environments))
        )
        holders = blocks | {each.env_name: each.consts for each in environments}
        holdings = {name: known.numbers_in(holder) for name, holder in holders.items() if holder}
        if result.objectmode:  # It reads its globals as it runs.
            holdings.setdefault(result.environment.env_name, []).append(0)

        parts = (library, _bare(result.fndesc), result.environment, result.signature)
        parts += (result.objectmode, result.lifted, None, result.reload_init, tuple(environments))  # type: ignore[assignment]
        files = {
            _RESULT: known.dumps((parts, self._resumer(result), list(blocks.values()))),
            _WARNINGS: known.dumps(list(map(tuple, warnings))),
        }
        needs = _Needs(
            list(result.reload_init or ()),
            symbols,
            self._places.origin(known, code, files[_WARNINGS]),
            classes,
            self._numbered(functions, "compiled function"),
            {name: numbers for name, numbers in holdings.items() if numbers},
        )
        self._bindings.bind(self._meanings(needs))
        return files | {_NEEDS: pickle.dumps(tuple(needs))}

    def _meanings(self, needs: _Needs) -> dict[str, list[Any]]:
        known = self._known
        numbers = {name: [n] for name, n in (needs.classes | needs.dispatchers).items()}
        meanings = {
            name: [known[n] for n in each] for name, each in (numbers | needs.holdings).items()
        }
        if positions := [position_of(known[number]) for number, _ in needs.origin.layouts]:
            meanings[needs.symbols.exported[0]] = positions
        return meanings

    def _numbered(self, values: dict[str, Any], kind: str) -> dict[str, int]:
        numbers = {}
        for name, value in values.items():
            if (number := self._known.number_of(value)) is None:
                raise ObstacleError(f"its code holds a copy of a {kind}")
            numbers[name] = number
        return numbers

    def _resumer(self, result: Any) -> Any:
        generator = self._generator_type(result)
        if generator is None:
            return None
        if generator.gen_func is not self._known[0]:
            raise ObstacleError("it returns another function's generator")
        return _bare(result.target_context.get_generator_desc(generator))

    def _generator_type(self, result: Any) -> Any:
        kind = result.signature.return_type
        return kind if isinstance(kind, self._numba.types.Generator) else None


def _bare(descriptor: Any) -> Any:
    """A copy without the types of its variables, which may not pickle."""
    bare = copy.copy(descriptor)
    bare.typemap = bare.calltypes = None
    return bare


def _named_in(code: bytes, sign: bytes, by_id: Any) -> dict[str, Any]:
    return {k: v for k, v in list(by_id.items()) if k.encode() in code} if sign in code else {}
