"""What torch.compile adds to a whole process, imports and exit included.

Ours is on a new host that has only Redis, and its peer on a host with torch's own warm cache.
"""

import dataclasses
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/frameworks"))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests/remote"))

import servers
from harness import Machine, is_close
from report import best_of, report
from subjects.torch_subject import SUBJECT

PROGRAM = dataclasses.replace(SUBJECT, files=(str(Path(__file__).parent / "programs/startup.py"),))
MODELS = {"layers": ("24 layers", 0.33), "llama": ("Llama", 0.5), "gpt2": ("GPT-2", 0.5)}


def measure(model, root, remote):
    ours, stock = (Machine(PROGRAM, root / side) for side in ("hotstart", "stock"))
    results = []

    def seconds(machine, mode, **options):
        start = time.perf_counter()
        outcome = machine.run(arguments=[model, mode], **options)
        spent = time.perf_counter() - start
        assert outcome.status == 0, outcome.output
        results.append(outcome.events[0]["value"])
        assert is_close(results[-1], results[0]), results
        return spent

    def on_a_new_host(**options):
        for directory in (ours.store, ours.framework_directory):
            shutil.rmtree(directory, ignore_errors=True)
        return seconds(ours, "compiled", HOTSTART_REMOTE=remote, **options)

    without_hotstart = partial(seconds, stock, hotstart=False)
    cold = on_a_new_host(), without_hotstart("compiled")
    return cold, best_of(
        3,
        partial(on_a_new_host, HOTSTART_REQUIRE_HIT="1"),
        partial(without_hotstart, "compiled"),
        partial(without_hotstart, "eager"),
    )


def beside_inductors_redis(root, remote):
    """`torch.compile` and the first call, each on a new host. Ours is in the remote already."""
    names = (f"TORCHINDUCTOR_{name}_REMOTE_CACHE" for name in ("FX_GRAPH", "AUTOGRAD", "AUTOTUNE"))
    inductors = {"TORCHINDUCTOR_REDIS_URL": remote, **dict.fromkeys(names, "1")}

    def first_call(**options):
        machine = Machine(PROGRAM, Path(tempfile.mkdtemp(dir=root)))
        outcome = machine.run(arguments=["layers", "imported"], **options)
        assert outcome.status == 0, outcome.output
        return outcome.events[0]["seconds"]

    first_call(hotstart=False, **inductors)
    ours = min(first_call(HOTSTART_REMOTE=remote, HOTSTART_REQUIRE_HIT="1") for _ in range(3))
    theirs = first_call(hotstart=False, **inductors)
    name = "torch: 24 layers, first call without imports"
    report(name, "s", ours=ours, peer="Inductor's Redis cache", theirs=theirs, target=0.01)


def main():
    for model, (title, target) in MODELS.items():
        with tempfile.TemporaryDirectory() as root, servers.start("redis") as server:
            cold, (ours, warm, eager) = measure(model, Path(root), server.url)
            if model == "layers":
                beside_inductors_redis(root, server.url)
        name, peer = f"torch: {title}", "torch's own warm cache"
        report(f"{name}, whole process", "s", ours=ours, peer=peer, theirs=warm)
        added = {"ours": ours - eager, "theirs": warm - eager}
        report(f"{name}, added to eager", "s", peer=peer, target=target, **added)
        report(f"{name}, cold", "s", ours=cold[0], peer="stock", theirs=cold[1], target=1.1)


if __name__ == "__main__":
    main()
