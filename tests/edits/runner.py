"""Runs programs, each in a process of its own: `runner.py IMPORTS FOLDER...`.

Importing a framework takes longer than a small program, so that is done once, before the forks.
"""

import importlib
import json
import logging.handlers
import os
import sys
import traceback

import probe


def run(folder):
    os.chdir(folder)
    sys.path[:0] = [folder, os.path.join(folder, "site-packages")]
    importlib.invalidate_caches()
    logging.getLogger("hotstart").addHandler(said := logging.handlers.BufferingHandler(100_000))
    logging.getLogger("hotstart").setLevel(logging.INFO)
    before = lookups()
    program = importlib.import_module("program")
    result = json.dumps(program.result(), default=lambda array: array.tolist())
    hits, misses = (now - then for now, then in zip(lookups(), before, strict=True))
    # The lookup of such a frame is a miss that leads to no compile.
    misses -= sum("is traced in every process" in each.getMessage() for each in said.buffer)
    if hasattr(program, "lookups"):
        hits, misses = program.lookups()
    warnings = [each.getMessage() for each in said.buffer if each.levelno >= logging.WARNING]
    probe.record("value", folder=folder, value=result, hits=hits, misses=misses, warnings=warnings)


def lookups():
    if "hotstart" not in sys.modules or "HOTSTART_DISABLE" in os.environ:
        return 0, 0
    from hotstart._shared_cache import shared_cache

    stats = shared_cache().stats()
    return stats.hits, stats.misses


def start(folder, is_imported):
    with open(os.path.join(folder, "environment.json")) as file:
        variables = json.load(file)
    if variables or not is_imported:
        command = [sys.executable, __file__, "--alone", folder]
        os.execve(sys.executable, command, os.environ | variables)
    run(folder)


def main(imports, *folders):
    if imports == "--alone":
        run(*folders)
        return
    exec(imports, {})
    for folder in folders:
        if (child := os.fork()) == 0:
            try:
                start(folder, bool(imports))
            except Exception:
                traceback.print_exc()
            sys.stderr.flush()
            os._exit(0)
        os.waitpid(child, 0)


main(*sys.argv[1:])
