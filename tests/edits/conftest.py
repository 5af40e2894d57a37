import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "frameworks"))  # For `harness` and `subjects`.


def pytest_addoption(parser):
    parser.addoption("--seed", default="1", help="chooses the values, and which comes first")
