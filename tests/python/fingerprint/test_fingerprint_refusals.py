"""What no fingerprint can cover is refused, and only that."""

import re

import pytest
from sources import IMPORTS, digest

from hotstart._fingerprint import fingerprint


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("(x for x in 'a')", "builtins.generator"),
        ("ctypes.CDLL(None)", "ctypes.CDLL"),
        ("[ctypes.c_void_p(8)]", "ctypes.c_void_p"),
        ("ctypes.CFUNCTYPE(None)(print)", "CFunctionType"),
    ],
)
def test_what_cannot_be_described_is_named_with_the_way_out(load, value, kind):
    app = load(f"{IMPORTS}THING = {value}\ndef g(): return THING\ndef f(): return g()")
    with pytest.raises(TypeError, match=f"THING in g: .*{kind}.*__hotstart_key__"):
        fingerprint(app.f)


UNBOUNDED = {
    "def f(x): return eval(x)": "eval in f",
    "def f(x): return eval('K' + x)": "eval in f",
    "def f(x): return eval('K'.lower())": "eval in f",
    "def f(x): return eval('K' if x else x)": "eval in f",
    "def f(x): return map(eval, 'K')": "eval in f",
    "def f(x): return eval('exec(x)')": "exec in f",
    "def g(x): exec(x, {})\ndef f(x): return g(x)": "exec in g",
    "def f(x): return lambda: __import__(x)": "__import__ in f",
    "def f(x): return __import__('helper', None, None, x)": "__import__ in f",
    "def f(x): return importlib.import_module(x)": "importlib.import_module in f",
    "def f(x): return importlib.import_module('.part', x)": "importlib.import_module in f",
    "def f(x): return getattr(importlib, 'import_module')(x)": "importlib.import_module in f",
    "def f(x): return __builtins__['eval'](x)": "__builtins__.eval in f",
    "def f(x): return sys.modules[x]": "sys.modules in f",
    "def f(x): return sys.modules.values()": "sys.modules.values in f",
    "def f(x): return sys._getframe(1).f_globals[x]": "f_globals in f",
    "def f(x): return inspect.getmodule(x).K": "inspect.getmodule in f",
    "def f(x):\n  import runpy\n  return runpy.run_path(x)": "runpy.run_path in f",
    "def f(x):\n  import importlib.machinery\n  importlib.import_module(x)": "import_module in f",
    "class C:\n  def __hotstart_key__(s): pass\n  def f(s, x): eval(x)\nf = C.f": "eval in C.f",
    "def f(x, run=eval): return run(x)": "defaults of f: it holds eval",
    "run = functools.partial(exec, 'K')\ndef f(x): return run()": "run in f: it holds exec",
    "T = [sys.modules]\ndef f(x): return T[0][x]": "T in f: it holds sys.modules",
}


@pytest.mark.parametrize(("source", "place"), UNBOUNDED.items())
def test_code_that_can_reach_any_module_is_refused_with_the_way_out(load, source, place):
    with pytest.raises(TypeError, match=f"{re.escape(place)}.*literal string.*__hotstart_key__"):
        fingerprint(load(IMPORTS + source).f)


@pytest.mark.parametrize(
    "expression",
    [
        *("eval('1 + 1')", "eval('not python')", "'helper' in sys.modules", "locals()", "vars(x)"),
        *("importlib.import_module('json')", "sys.modules.get('json')", "x.eval()"),
        *("getattr(sys, 'frozen', False)", "sys._getframe().f_code.co_name", "getattr(os, x)"),
    ],
)
def test_reflection_that_cannot_see_a_global_does_not_make_it_count(load, expression):
    source = f"K = $\ndef f(x): return {expression}"
    assert digest(load, source, "1") == digest(load, source, "2")


def test_data_nested_too_deeply_is_refused(load):
    app = load("L = []\nfor _ in range(5000): L = [L]\ndef f(): return L")
    with pytest.raises(TypeError, match=r"L in f: .*nested too deeply"):
        fingerprint(app.f)
