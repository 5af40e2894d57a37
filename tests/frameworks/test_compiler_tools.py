"""Tools that start a compiler, with no adapter. tests/cli has how compilers reach the cache."""

import pytest
from tool_builds import SERVING_TOOLS, TOOLS, build

pytestmark = pytest.mark.ecosystem


@pytest.mark.parametrize(("tool", "steps"), (TOOLS | SERVING_TOOLS).items())
def test_a_tool_hits_in_an_empty_folder_until_its_source_changes(tool, steps, tmp_path):
    def compiles(number):
        return build(tool, number, tmp_path, tmp_path / "cache").compiles

    assert compiles(41) >= steps  # Python's bytecode may count too.
    assert compiles(41) == 0
    assert compiles(42) >= steps
