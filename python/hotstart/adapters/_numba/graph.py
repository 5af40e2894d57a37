"""The fingerprint of all that goes into a compile: the call graph, and this process's past.

Numba links in the code that a callee was first compiled to. That code holds the constants of that
moment, and the options inherited from that first caller. So each compile leaves a note of how it
found each unit, and a later compile that finds one otherwise has the note in its key. A hit leaves
the same notes as a compile, so a warm run makes the same keys as the cold one did.
"""

import hashlib
import itertools
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hotstart.adapters._numba.callees import overloads_of
from hotstart.adapters._numba.extensions import Extension, Extensions
from hotstart.adapters._numba.unit import UnitWalk, pipeline_of
from hotstart.adapters.kit.code import MOST_PARTS, settle


class Inherited(NamedTuple):
    """The options that a unit takes from its caller, unless it sets them."""

    fastmath: tuple[str, ...] = ()
    error_model: str = "python"
    has_runtime: bool = True
    forceinline: bool = False


@dataclass(eq=False)
class _Past:
    has_unseen_code: bool
    # For each way that the unit was found, in order, a digest of all that it reached then.
    versions: dict["_Version", bytes] = field(default_factory=dict)


class _Version(NamedTuple):
    code: object
    options: Inherited
    return_type: str | None


class _Node(NamedTuple):
    number: int
    digest: bytes
    options: bytes
    callees: list[Any]
    past: _Past
    walk: UnitWalk


class Graph(NamedTuple):
    signature: bytes
    code: bytes
    callees: list[Any]
    """Every unit that the function reaches. That includes itself only if it is recursive."""
    known: list[Any]
    walks: list[UnitWalk]
    refusal: str | None
    parts: dict[str, object]
    """As in a walk, for the function and then its callees."""


class Graphs:
    """Takes the graph of each compile, and keeps the notes."""

    def __init__(self, numba: Any) -> None:
        self.numba = numba
        self.extensions = Extensions(numba)
        self._pasts: weakref.WeakKeyDictionary[Any, _Past] = weakref.WeakKeyDictionary()

    def take(self, root: Any, args: Any, return_type: Any, flags: Any, settings: object) -> Graph:
        """`settings` is whatever else of this moment would be frozen into a callee."""
        self.extensions.update()
        return _Survey(self).run(root, args, return_type, flags, settings)

    def state_of_extensions(self, root: Any, graph: Graph) -> bytes:
        """All that the Python code which runs inside this compile can change."""
        walk = UnitWalk(self.numba, self.extensions)
        walk.counts_writes = True
        for unit in (root, *graph.callees):
            if isinstance(unit, Extension):
                walk.add_unit(unit)
            else:
                walk.add(pipeline_of(unit))
        return walk.finish()

    def past_of(self, unit: Any) -> _Past:
        if unit not in self._pasts:
            unseen = unit.has_unseen_code if isinstance(unit, Extension) else overloads_of(unit)
            self._pasts[unit] = _Past(bool(unseen))
        return self._pasts[unit]


class _Survey:
    """The taking of one graph."""

    def __init__(self, graphs: Graphs) -> None:
        self._graphs = graphs
        self._nodes: dict[Any, _Node] = {}
        self._walks: list[UnitWalk] = []
        self._signatures: dict[Any, bytes] = {}
        self._refusals: list[str] = []
        self._taken: dict[Any, bytes] = {}
        """For each unit that mentions some, a digest of the values in the handed modules."""

    def run(self, root: Any, args: Any, return_type: Any, flags: Any, settings: object) -> Graph:
        signature, passed = self._walk(values=(args, return_type))
        options = Inherited(
            tuple(sorted(flags.fastmath.flags)), flags.error_model, flags.nrt, flags.forceinline
        )
        tables, listed = self._walk(values=self._graphs.extensions.in_tables())
        everywhere = [*listed, *self._graphs.extensions.universal]
        direct = [*self._node(root).callees, *passed, *everywhere]
        reached, handed = self._reach_through_modules(direct, options)
        callees = list(dict.fromkeys(unit for unit, _ in reached))

        shape: list[object] = [self._nodes[root].digest, self._numbers(direct), tables, handed]
        shape += [self._describe(unit) for unit in callees]
        # Whether two closures hold one list, or one each.
        captured = [id(value) for walk in self._walks for value in walk.captured]
        firsts: dict[int, int] = {}
        shape.append([firsts.setdefault(each, len(firsts)) for each in captured])
        versions = [(unit, self._version(unit, how, None, settings)) for unit, how in reached]
        history = [self._history(unit, version) for unit, version in versions]

        declared = None if return_type is None else type(return_type).__name__ + signature.hex()
        for unit, version in [(root, self._version(root, options, declared, settings)), *versions]:
            if version not in (noted := self._nodes[unit].past.versions):
                noted[version] = _digest(self._below([unit, *everywhere]), tables, settings)
        refusal = next(iter(self._refusals), None)
        known = [value for walk in self._walks for value in walk.known]
        functions = (unit for unit in (root, *callees) if not isinstance(unit, Extension))
        named = (item for unit in functions for item in self._nodes[unit].walk.parts.items())
        parts = dict(itertools.islice(named, MOST_PARTS))
        code = _digest(shape, history)
        return Graph(signature, code, callees, known, self._walks, refusal, parts)

    def _walk(
        self, *, unit: Any = None, values: object = None, readers: Iterable[UnitWalk] = ()
    ) -> tuple[bytes, list[Any]]:
        started: list[UnitWalk] = []

        def start() -> UnitWalk:
            started.append(walk := UnitWalk(self._graphs.numba, self._graphs.extensions))
            for reader in readers:
                walk.take_names(reader)
            if unit is None:
                walk.place = "its signature or options"
                walk.add(values)
            else:
                walk.add_unit(unit)
            return walk

        try:
            digest, walk = settle(start)
        except Exception as error:  # Such as from a weak proxy of what is gone.
            digest, walk = b"", started[-1]
            walk.refuse(f"holds something that cannot be read: {error!r}")
        self._walks.append(walk)
        self._refusals += walk.refusals
        return digest, walk.callees

    def _node(self, unit: Any) -> _Node:
        if unit not in self._nodes:
            digest, callees = self._walk(unit=unit)
            walk = self._walks[-1]
            options, _ = self._walk(values=sorted(unit.targetoptions.items()))
            past = self._graphs.past_of(unit)
            self._nodes[unit] = _Node(len(self._nodes), digest, options, callees, past, walk)
        return self._nodes[unit]

    def _reach_through_modules(
        self, units: list[Any], options: Inherited
    ) -> tuple[list[tuple[Any, Inherited]], bytes]:
        """One unit may hand a library's module to another, which takes values and callees from it.

        Adds those callees to `units`. Gives what they all reach, and a digest of those values.
        """
        reached = self._reach(units, options)
        while modules := list(dict.fromkeys(each for walk in self._walks for each in walk.handed)):
            if self._refusals:  # There will be no key, but later keys have each extension's past.
                self._note_taken(modules, [u for u in self._nodes if not isinstance(u, Extension)])
                break
            digest, callees = self._walk(values=modules, readers=self._walks)
            units += callees
            known = len(self._nodes)
            reached = self._reach(units, options)
            if len(self._nodes) == known:
                self._note_taken(modules, self._nodes)
                return reached, digest
        return reached, b""

    def _note_taken(self, modules: object, units: Iterable[Any]) -> None:
        for unit in units:
            digest, _ = self._walk(values=modules, readers=[self._nodes[unit].walk])
            if self._walks[-1].handed.has_given:
                self._taken[unit] = digest

    def _reach(self, units: list[Any], options: Inherited) -> list[tuple[Any, Inherited]]:
        """Each unit that these reach, with each set of options that it may be compiled with."""
        reached: dict[tuple[Any, Inherited], None] = {}
        calls = [(unit, options) for unit in units]
        for unit, callers in calls:
            own = self._options(unit, callers)
            if (unit, own) not in reached:
                reached[unit, own] = None
                calls += [(callee, own) for callee in self._node(unit).callees]
        return list(reached)

    def _options(self, unit: Any, callers: Inherited) -> Inherited:
        numba, own = self._graphs.numba, unit.targetoptions
        inherited = Inherited() if _is_closed(unit) else callers
        if isinstance(unit, numba.np.ufunc.ufuncbuilder.UFuncDispatcher):
            own = {**own, "error_model": "numpy"}
        fastmath = numba.core.cpu.FastMathOptions(own.get("fastmath", set(inherited.fastmath)))
        return Inherited(
            tuple(sorted(fastmath.flags)),
            own.get("error_model", inherited.error_model),
            own.get("_nrt", inherited.has_runtime),
            own.get("forceinline", inherited.forceinline),
        )

    def _below(self, units: list[Any]) -> bytes:
        """What these reach, apart from the caller, which may have no description."""
        queue = list(dict.fromkeys(units))
        numbers = {unit: number for number, unit in enumerate(queue)}
        digest = hashlib.sha256()
        for unit in queue:
            node = self._nodes[unit]
            digest.update(b"|" + node.digest + node.options + self._signatures.get(unit, b""))
            digest.update(self._taken.get(unit, b""))
            for callee in node.callees:
                if callee not in numbers:
                    numbers[callee] = len(queue)
                    queue.append(callee)
                digest.update(b" %d" % numbers[callee])
        return digest.digest()

    def _numbers(self, units: list[Any]) -> list[int]:
        return [self._nodes[unit].number for unit in units]

    def _describe(self, unit: Any) -> object:
        node = self._nodes[unit]
        if node.past.has_unseen_code:
            name = unit.template.__name__ if isinstance(unit, Extension) else unit.py_func.__name__
            self._refusals.append(f"it calls {name}, which was compiled before hotstart.install()")
        signatures = None
        if _is_closed(unit):
            signatures, _ = self._walk(
                values=[each.signature for each in overloads_of(unit).values()]
            )
            self._signatures[unit] = signatures
        return node.number, node.digest, node.options, self._numbers(node.callees), signatures

    def _version(
        self, unit: Any, options: Inherited, return_type: str | None, settings: object
    ) -> _Version:
        node = self._nodes[unit]
        callees = tuple(self._nodes[callee].past for callee in node.callees)
        code = node.digest, node.options, self._taken.get(unit), callees, settings
        return _Version(code, options, return_type)

    def _history(self, unit: Any, present: _Version) -> object:
        """The other ways that the unit was found before, and whether one of them came first."""
        versions = self._nodes[unit].past.versions
        others = [
            (graph if version.code != present.code else None, version.options, version.return_type)
            for version, graph in versions.items()
            if version != present
        ]
        return others and (others, next(iter(versions)) != present)


def _is_closed(unit: Any) -> bool:
    """Whether it was compiled for its declared signatures, and takes no others."""
    return not getattr(unit, "_can_compile", True)


def _digest(*values: object) -> bytes:
    return hashlib.sha256(ascii(values).encode()).digest()
