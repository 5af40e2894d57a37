"""A plugin, and so loaded early. Else pytest takes a checkout for tests that it should run."""

import os


def pytest_addoption(parser):
    parser.addoption("--slice", action="store_true", help="run only the parts that CI runs")
    parser.addoption("--reuse", action="store_true", help="use earlier runs without Hotstart")
    parser.addoption("--audit", action="store_true", help="run a fourth time, with audit=1")
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="run its parts")
    for name in ("jax", "torch", "triton"):
        parser.addoption(f"--{name}-source", type=os.path.abspath, help=f"a checkout of {name}")
