"""What the programs of these tests are made of. `$` stands for an edit."""

from hotstart._fingerprint import fingerprint, fingerprint_and_walk

HELPER = "K = $\ndef g(): return K\nclass C:\n  def m(self): return K"

IMPORTS = (
    "import array, collections, contextlib, contextvars, ctypes, dataclasses, enum, functools\n"
    "import importlib, inspect, itertools, logging, operator, os, pathlib, re, sys, threading\n"
    "import concurrent.futures, multiprocessing, queue, weakref\n"
)


def digest(load, source, edit, *, spacing="\n"):
    app, helper = ((IMPORTS + s).replace("$", edit) for s in (source, HELPER))
    return fingerprint(load(app.replace("\n", spacing), helper.replace("\n", spacing)).f)


def compile_with(function, *arguments):
    _, walk = fingerprint_and_walk(function)
    function(*arguments)
    walk.note_compile()
