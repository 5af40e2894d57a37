"""torch.compile's first call on a new machine: Hotstart's store beside torch's own artifacts.

Usage: frameworks_torch_bench.py [--device cuda]
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/frameworks"))

from harness import Machine
from report import best_of, report
from subjects.torch_subject import SCENARIOS


def measure(scenario, root, device, *, rounds, target):
    ours, stock = (Machine(SCENARIOS, root / side, device) for side in ("hotstart", "stock"))
    artifacts = str(root / "artifacts")
    ours.run(arguments=[scenario]).check()
    stock.run(arguments=[scenario], hotstart=False, SAVE_ARTIFACTS=artifacts).check()
    builds = {}

    def first_call(machine, **options):
        shutil.rmtree(machine.framework_directory)
        outcome = machine.run(arguments=[scenario], **options).check()
        assert "graph" not in outcome.compiles
        builds[machine] = len(outcome.compiles)
        return outcome.results[0]["first_call"] * 1e3

    times = best_of(
        rounds,
        lambda: first_call(ours),
        lambda: first_call(stock, hotstart=False, LOAD_ARTIFACTS=artifacts),
    )
    name, peer = f"torch: {scenario.replace('_', ' ')} on a new machine", "load_cache_artifacts"
    report(f"{name}, first call", "ms", ours=times[0], peer=peer, theirs=times[1], target=target)
    if builds[stock]:
        counts = {"ours": builds[ours], "theirs": builds[stock]}
        report(f"{name}, compiler runs", "runs", peer=peer, target=0.0, **counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    device = parser.parse_args().device
    # The target is for g++, which a GPU graph does not use.
    target = 0.1 if device == "cpu" else None
    with tempfile.TemporaryDirectory() as root:
        measure("small_model", Path(root, "small"), device, rounds=2, target=target)
        measure("distilgpt2", Path(root, "large"), device, rounds=1, target=None)


if __name__ == "__main__":
    main()
