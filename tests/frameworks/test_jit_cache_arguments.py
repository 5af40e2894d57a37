"""The values of NumPy and PyTorch that a compiler specializes on, as arguments of `jit_cache`."""

import os
import subprocess
import sys

PROGRAM = """
import hotstart, numpy, torch

@hotstart.jit_cache(persist=True)
def build(value):
    return repr(value)

values = [torch.float16, torch.float32, torch.device("cpu"), torch.device("cuda:1"), torch.strided]
values += [torch.Size([1]), (1,), numpy.dtype("f2"), numpy.dtype("f4"), numpy.float32, numpy.True_]
values += [kind(zero) for kind in (numpy.float32, numpy.float64, float) for zero in (0.0, -0.0)]
for value in values:
    assert build(value) == repr(value)
print(*build.cache_info())
"""


def test_each_value_has_its_own_entry_which_another_process_finds(tmp_path):
    def run():
        environment = {**os.environ, "HOTSTART_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)

    assert [run(), run()] == ["0 17 17\n", "17 0 17\n"]
