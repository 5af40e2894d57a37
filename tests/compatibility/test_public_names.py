"""No public C symbol, Python name, flag or setting disappears, and none appears unnoticed."""

import importlib
import inspect
import json
import re
import subprocess
from pathlib import Path

import hotstart

LIST = Path(__file__).with_name("public_names.txt")
MODULES = ["hotstart", "hotstart.adapters", "hotstart.adapters.neuron", "hotstart.runtime"]
CONSTRUCTED_BY_USERS = {"Cache", "Files", "LRUCache"}


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def c_symbols():
    library = Path(hotstart.__file__).parents[2] / "src/capi/libhotstart_c.so.1"
    for symbol in output_of("nm", "-D", "--defined-only", "-j", library).split():
        yield f"c {symbol}"


def python_names_in(path, value):
    yield f"python {path}"
    if inspect.isfunction(value):
        for name, parameter in inspect.signature(value).parameters.items():
            if name != "self" and parameter.kind is not parameter.POSITIONAL_ONLY:
                yield f"python {path}({name})"
    elif inspect.isclass(value):
        for name, member in vars(value).items():
            is_constructor = name == "__init__" and value.__name__ in CONSTRUCTED_BY_USERS
            if is_constructor or not name.startswith("_"):
                yield from python_names_in(f"{path}.{name}", member)


def python_names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield from python_names_in(f"{module.__name__}.{name}", getattr(module, name))


def command_line():
    commands = output_of("hotstart", "--help").split("Commands:\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        yield f"command {command}"
        text = output_of("hotstart", command, "--help")
        for flag in re.findall(r"^  (--[\w-]+)", text, re.MULTILINE):
            yield f"command {command} {flag}"
    for setting in json.loads(output_of("hotstart", "config", "--json"))["settings"]:
        yield f"setting {setting['name']}"


def public_names():
    return {*c_symbols(), *python_names(), *command_line()}


def test_the_public_names_are_those_on_the_list():
    listed, present = set(LIST.read_text().splitlines()), public_names()
    assert sorted(listed - present) == [], "programs rely on these, so they must stay"
    assert sorted(present - listed) == [], f"add these to {LIST.name}, if they are to stay for ever"
