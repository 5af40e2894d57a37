"""On the stand-in for the SDK, whose NEFF spells out its inputs. A graph there is a text."""

from pathlib import Path

from subjects.numba_subject import SUBJECT

from kinds import Adapter, Edit, one_of

_STAND_IN = Path(__file__).parents[2] / "python/neuron_stand_in"

ADAPTER = Adapter(
    "neuron",
    SUBJECT,  # Any will do.
    imports=f"import sys; sys.path.append({str(_STAND_IN)!r}); import model_builder",
    prelude=f"""
        import os, sys, tempfile

        sys.path.append({str(_STAND_IN)!r})
        import neuronxcc
        from model_builder import jit, trace

        # Its own cache goes by the caller's key, which is the same for all graphs here.
        os.environ["NEURON_COMPILE_CACHE_URL"] = tempfile.mkdtemp()
    """,
    for_all={"STAND_IN_LOG": "/dev/null", "STAND_IN_CHIP": "trn1", "HF_HUB_OFFLINE": "1"},
)


def _edit(kind, name, call, *values, before="", **more):
    return Edit(kind, name, f"{before}\ndef result(): return {call}", *values, **more)


_CHIPS = one_of("trn1", "trn2", "inf2")

EDITS = [
    _edit("code", "traced graph", "trace('add $value')"),
    _edit("code", "graph with a stub", "trace('transposed $value')"),
    _edit("code", "compiled file", "jit('multiply $value')"),
    _edit("constant", "inlined weights", "trace('weighted', weights=$value)", is_cached=False),
    _edit("setting", "flags as text", "trace('flags', '--tile=$value')"),
    _edit("setting", "flags as words", "jit('words', ['--tile', '$value'])"),
    _edit("setting", "the last of two flags", "trace('repeated', '--tile=1 --tile=$value')"),
    _edit("setting", "target", "jit('target', platform_target='$value')", _CHIPS),
    _edit("setting", "eager", "jit('eager', lazy=$value)", one_of(True, False)),
    _edit(
        "variable",
        "chip",
        "trace('chip')",
        _CHIPS,
        environment={"NEURON_PLATFORM_TARGET_OVERRIDE": "$value"},
    ),
    _edit("library", "compiler", "trace('version')", before="neuronxcc.__version__ = '2.$value'"),
]
