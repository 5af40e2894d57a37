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

    def first_call(machine, *, is_new, **options):
        if is_new:
            shutil.rmtree(machine.framework_directory)
            shutil.rmtree(machine.store, ignore_errors=True)
        outcome = machine.run(arguments=["small_model"], **options).check()
        assert "graph" not in outcome.compiles
        return outcome.results[0]["first_call"] * 1e3

    return best_of(
        3,
        lambda: first_call(ours, is_new=True, **over_redis),
        lambda: first_call(stock, is_new=True, hotstart=False, **inductors),
        lambda: first_call(stock, is_new=False, hotstart=False),
    )


def main():
    with tempfile.TemporaryDirectory() as root, servers.start("redis") as server:
        ours, over_redis, warm = measure(Path(root), server)
    name = "torch: first call on a new host, over Redis"
    report(name, "ms", ours=ours, peer="Inductor's Redis cache", theirs=over_redis, target=0.1)
    report(name, "ms", ours=ours, peer="a stock warm start", theirs=warm, target=1.2)


if __name__ == "__main__":
    main()
