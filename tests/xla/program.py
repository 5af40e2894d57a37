"""Takes the steps that its arguments name, then prints PyTorch/XLA's counters."""

import ctypes
import json
import multiprocessing
import os
import sys
import time
from pathlib import Path
from unittest import mock

import torch

import hotstart

if "unlisted" in sys.argv:
    from hotstart.adapters import _xla

    _xla._CANNOT_LOAD = ()

if "configured" in sys.argv:
    import hotstart.runtime

    setup = hotstart.runtime.configure_xla()

import torch_xla
from torch_xla import runtime
from torch_xla.debug import metrics


def compute(size):
    """One graph for each size."""
    matrix = torch.linspace(-1, 1, size * size).reshape(size, size)
    on_device = matrix.to(torch_xla.device())
    result = (on_device @ on_device).tanh() + 1
    torch_xla.sync()
    torch.testing.assert_close(result.cpu(), (matrix @ matrix).tanh() + 1, atol=1e-4, rtol=1e-4)


def force_after(*change):
    """Nothing but `.cpu()` comes between the change and the graph."""
    result = torch.ones(3).to(torch_xla.device()).tanh()
    if change:
        STEPS["setenv"](*change)
    result.cpu()


def run_under_dynamo():
    @torch.compile(backend="eager")
    def step(x):
        y = x.to(torch_xla.device()) + 1
        torch_xla.sync()
        return y

    assert step(torch.ones(2)).cpu().tolist() == [2, 2]
    traced = list(torch._dynamo.utils.orig_code_map.values.values())
    assert traced
    assert not [code for code in traced if "/hotstart/adapters/" in code.co_filename]


def patch_the_environment():
    with mock.patch.dict(os.environ, {"UNRELATED": "1"}):
        pass


def report():
    counters = {name: metrics.counter_value(name) for name in metrics.counter_names()}
    path = os.environ.get("XLA_PERSISTENT_CACHE_PATH")
    os.write(1, json.dumps({"counters": counters, "path": path}).encode() + b"\n")


def worker(rank):
    os.environ["RANK"] = str(rank)
    compute(4)
    report()


def start_workers(method):
    context = multiprocessing.get_context(method)
    workers = [context.Process(target=worker, args=(rank,)) for rank in range(2)]
    for process in workers:
        process.start()
    for process in workers:
        process.join()
        assert process.exitcode == 0


def check_setup():
    assert runtime.device_type() == setup.device


def cut_files():
    for file in Path(os.environ["XLA_PERSISTENT_CACHE_PATH"]).iterdir():
        os.truncate(file, file.stat().st_size // 2)


def die_once_published():
    entries = hotstart.Cache().stats().entries
    deadline = time.monotonic() + 300
    while hotstart.Cache().stats().entries < entries + 2:  # The file, then the listing.
        assert time.monotonic() < deadline
        time.sleep(0.1)
    report()
    os._exit(0)


STEPS = {
    "graph": lambda size: compute(int(size)),
    "set": os.environ.__setitem__,
    "setenv": lambda name, value: ctypes.CDLL(None).setenv(name.encode(), value.encode(), 1),
    "forced": force_after,
    "patched": patch_the_environment,
    "traced": run_under_dynamo,
    "workers": start_workers,
    "own-cache": runtime.initialize_cache,
    "configured": check_setup,
    "cut": cut_files,
    "die": die_once_published,
    "unlisted": lambda: None,
}

if __name__ == "__main__":
    for step in sys.argv[1:]:
        name, *arguments = step.split(":")
        STEPS[name](*arguments)
    report()
