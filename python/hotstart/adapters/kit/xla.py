"""The flags, variables and compilers of XLA and Neuron, and XLA's directory."""

from hotstart._install.inheritance import OUR_XLA_PATH, XLA_PATH, withdraw_xla_path
from hotstart.runtime._canonical import canonical_flags
from hotstart.runtime._chips import neuron as neuron_chip
from hotstart.runtime._environment import (
    ANY_DEVICE,
    flags,
    only_extracts_graphs,
    set_natively,
    variables,
    xla_words,
)
from hotstart.runtime._fingerprint import neuron_compiler

__all__ = [
    "ANY_DEVICE",
    "OUR_XLA_PATH",
    "XLA_PATH",
    "canonical_flags",
    "flags",
    "neuron_chip",
    "neuron_compiler",
    "only_extracts_graphs",
    "set_natively",
    "variables",
    "withdraw_xla_path",
    "xla_words",
]
