"""torch.compile's first call on a new host over Redis, beside Inductor's Redis and disk caches."""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/frameworks"))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests/remote"))

import servers
from harness import Machine
from report import best_of, report
from subjects.torch_subject import SCENARIOS

INDUCTORS_CACHES = [
    f"TORCHINDUCTOR_{name}_REMOTE_CACHE" for name in ("FX_GRAPH", "AUTOGRAD", "AUTOTUNE")
]


def measure(root, server):
    ours, stock = (Machine(SCENARIOS, root / side) for side in ("hotstart", "stock"))
    over_redis = {"HOTSTART_REMOTE": server.url}
    inductors = {"TORCHINDUCTOR_REDIS_URL": server.url, **dict.fromkeys(INDUCTORS_CACHES, "1")}
    ours.run(arguments=["small_model"], **over_redis).check()
    stock.run(arguments=["small_model"], hotstart=False, **inductors).check()

    def first_call(machine, **options):
        outcome = machine.run(arguments=["small_model"], **options).check()
        assert "graph" not in outcome.compiles
        return outcome.results[0]["first_call"] * 1e3

    def on_a_new_host(machine, **options):
        # The first run's files are put back, as a hit in Inductor's Redis leaves no warm cache.
        warm = machine.framework_directory.rename(root / "warm")
        shutil.rmtree(machine.store, ignore_errors=True)
        figure = first_call(machine, **options)
        shutil.rmtree(machine.framework_directory)
        warm.rename(machine.framework_directory)
        return figure

    return best_of(
        3,
        lambda: on_a_new_host(ours, **over_redis),
        lambda: on_a_new_host(stock, hotstart=False, **inductors),
        lambda: first_call(stock, hotstart=False),
    )


def main():
    with tempfile.TemporaryDirectory() as root, servers.start("redis") as server:
        ours, over_redis, warm = measure(Path(root), server)
    name = "torch: first call on a new host, over Redis"
    report(name, "ms", ours=ours, peer="Inductor's Redis cache", theirs=over_redis, target=0.1)
    report(name, "ms", ours=ours, peer="a stock warm start", theirs=warm, target=1.2)


if __name__ == "__main__":
    main()
