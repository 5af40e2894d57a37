"""The public names of the C library and of the Python package, as public_names.txt has them."""

import dataclasses
import importlib
import inspect
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from c_client import LIBRARY

import hotstart

DOCS = Path(__file__).parents[2] / "docs"
HEADER = Path(__file__).parents[2] / "include/hotstart/hotstart.h"
MODULES = ["hotstart", "hotstart.adapters", "hotstart.adapters.neuron", "hotstart.runtime"]
CONSTRUCTED_BY_USERS = {"Cache", "File", "Files", "LRUCache"}
# The manual passes it by position only.
NOT_SHOWN = {"python hotstart.LRUCache.cache_compile(fusion)"}


def c_names():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True)
    # Only some linkers make a symbol of a version's own name.
    yield from (f"c symbol {name}" for name in symbols.split() if not name.startswith("HOTSTART_"))

    header = " ".join(
        re.sub(r"/\*.*?\*/|^#.*?$", "", HEADER.read_text(), flags=re.S | re.M).split()
    )
    for name, value in re.findall(r"(HOTSTART_\w+) = (\d+)", header):
        yield f"c constant {name} = {value}"
    fields = re.search(r"struct hotstart_stats \{ (.*?); \}", header)[1]
    for position, field in enumerate(fields.split("; ")):
        yield f"c hotstart_stats[{position}] {field}"
    for declaration in re.findall(r"(?<=; )[^;{}]*\)(?=;)", header):
        yield "c function " + re.sub(r" \w+(?=[,)[])", "", declaration)


def keywords_of(function):
    if inspect.isfunction(function):
        parameters = inspect.signature(function).parameters.values()
        by_name = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        return [each.name for each in parameters if each.kind in by_name]
    # A native function has its signature as text, in which a slash ends the positional ones.
    signatures = (text for text, *_ in getattr(function, "__nb_signature__", ()))
    return [name for text in signatures for name in re.findall(r"(\w+):", text.split("/")[-1])]


def names_in(path, value):
    yield f"python {path}"
    if not inspect.isclass(value):
        yield from (f"python {path}({name})" for name in keywords_of(value) if name != "self")
        return
    if dataclasses.is_dataclass(value):
        yield from (f"python {path}.{field.name}" for field in dataclasses.fields(value))
    for name, member in vars(value).items():
        is_constructor = name == "__init__" and value.__name__ in CONSTRUCTED_BY_USERS
        is_mappings = issubclass(value, Mapping) and hasattr(Mapping, name)
        if is_constructor or not (name.startswith("_") or is_mappings):
            yield from names_in(f"{path}.{name}", member)


def python_names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield from names_in(f"{module.__name__}.{name}", getattr(module, name))
    cached = hotstart.jit_cache(lambda: None)
    yield from names_in("hotstart.jit_cache()", type(cached))
    yield from names_in("hotstart.jit_cache().cache_info()", type(cached.cache_info()))


def kit_names():
    """Those in the manual's table. The kit has more, which may change."""
    page = (DOCS / "reference/adapters.md").read_text()
    table = page.partition("## The kit")[2].partition("\n## ")[0]
    for modules, names in re.findall(r"^\| (`.*?) \| (.*) \|$", table, re.MULTILINE):
        for name in re.findall(r"`(\w+)`", modules):
            module = importlib.import_module(f"hotstart.adapters.kit.{name}")
            yield f"python {module.__name__}"
            for member in re.findall(r"`(\w+)`", names):
                home = getattr(getattr(module, member, None), "__module__", None)
                if home == module.__name__ or member in getattr(module, "__all__", ()):
                    yield f"python {module.__name__}.{member}"
