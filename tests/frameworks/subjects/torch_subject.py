import dataclasses
import sys
from pathlib import Path

from subjects import Subject

# conda-forge's torch keeps Sleef in a library of its own. Unless that is preloaded, Inductor's ISA
# probes fail and it writes scalar code.
_SLEEF = Path(sys.prefix) / "lib/libsleef.so"
_LESSER_ISA = "avx2" if "avx512vl" in Path("/proc/cpuinfo").read_text() else "default"

SUBJECT = Subject(
    name="torch",
    files=("torch_program.py", "torch_activation.py", "torch_spy.py"),
    directory_variables=("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"),
    edit=("torch_activation.py", "SLOPE = 0.25", "SLOPE = 0.75"),
    edit_explained="constants: 0.25.* -> 0.75",
    edit_changes=("torch.autograd", "torch.graph", "torch.kernel"),
    hook="torch._inductor.codecache:_worker_compile_cpp",
    lesser_target={"ATEN_CPU_CAPABILITY": _LESSER_ISA},
    target_explained=rf"isa: \w+ -> {_LESSER_ISA}",
    environment={"LD_PRELOAD": str(_SLEEF)} if _SLEEF.exists() else {},
    # Libraries are still found by their C++ text, which keeps the probes to one run a machine.
    uncached_environment={"TORCHINDUCTOR_FX_GRAPH_CACHE": "0", "TORCHINDUCTOR_AUTOGRAD_CACHE": "0"},
)
SCENARIOS = dataclasses.replace(SUBJECT, files=("torch_scenarios.py", "torch_spy.py"))
