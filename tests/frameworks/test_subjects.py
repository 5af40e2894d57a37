"""What `why` says of a framework's compile: which function it was, and what became of it."""

import json
import os
import subprocess
import sys

import pytest
from harness import find_cli
from test_dynamo import ARE_STORED

pytestmark = pytest.mark.only_on("cpu")

PROGRAMS = {
    "numba": "import numba\n@numba.njit(cache=True)\ndef f(x): return x * SCALE\nf(1)",
    "jax": "import jax\n@jax.jit\ndef f(x): return x * SCALE\nf(1)",
    "torch": "import torch\n@torch.compile\ndef f(x): return x * SCALE\nf(torch.ones(4))",
    "triton": """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
@triton.jit
def f(x): tl.store(x, tl.load(x) * SCALE)
triton.compile(triton.compiler.ASTSource(f, {"x": "*fp32"}), target=GPUTarget("cuda", 80, 32))
""",
}


class Job:
    """Runs scripts under `hotstart run`, with one cache."""

    def __init__(self, home):
        self._home = home
        inherited = {
            name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ
        }
        self._variables = inherited | dict.fromkeys(("HOME", "TMPDIR"), str(home))
        self._variables["HOTSTART_CONFIG"] = os.devnull

    def cli(self, *words, status=0, **variables):
        options = {"env": self._variables | variables, "capture_output": True, "text": True}
        done = subprocess.run([find_cli(), *words], check=False, **options)
        assert done.returncode == status, done.stderr
        return done

    def run(self, script, text, **options):
        (self._home / script).write_text(text)
        return self.cli("run", sys.executable, self._home / script, **options).stderr

    def reasons(self, subject):
        misses = json.loads(self.cli("why", "--json").stdout)["misses"]
        return {each["reason"] for each in misses if subject in each["text"]}


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.mark.parametrize("framework", PROGRAMS)
def test_functions_of_one_name_in_two_scripts_are_not_compared(framework, job):
    def reasons_after(script, scale):
        job.run(script, PROGRAMS[framework].replace("SCALE", str(scale)))
        return job.reasons(f"f in {script}")

    assert reasons_after("one.py", 2) == {"new"}
    assert reasons_after("two.py", 3) == {"new"}
    assert "changed" in reasons_after("two.py", 5)
    assert "f in two.py" in job.cli("why", "f").stdout


def test_jax_names_the_class_of_a_method_or_a_callable_object(job):
    program = """
import functools, jax
class Encoder:
    def __call__(self, x): return x / 3
    def apply(self, x): return x + 1
class Decoder:
    def __call__(self, x): return x - 7
    def apply(self, x): return x * x
for f in Encoder(), Decoder(), Encoder().apply, functools.partial(Decoder().apply): jax.jit(f)(1)
"""
    job.run("models.py", program)
    for model in ("Encoder", "Decoder"):
        assert job.reasons(f"function of {model}") == {"new"}
        assert job.reasons(f"apply of {model} in models.py") == {"new"}


@pytest.mark.parametrize(
    "mode", [{"TRITON_ALWAYS_COMPILE": "1"}, {"TRITON_KERNEL_DUMP": "1"}, {"USE_IR_LOC": "ttir"}]
)
def test_a_compile_that_is_left_to_triton_is_a_bypass(job, mode):
    program, (name,) = PROGRAMS["triton"].replace("SCALE", "2"), mode
    assert f"{name} is in use" in job.run("k.py", program, **mode)
    assert job.reasons("f in k.py") == {"bypassed"}

    if name != "TRITON_ALWAYS_COMPILE":  # A hit in Triton's own cache is no compile.
        assert "bypass" not in job.run("k.py", program, HOTSTART_REQUIRE_HIT="1", **mode)
    edited = program.replace("* 2", "* 3")
    assert "MissError" in job.run("k.py", edited, status=1, HOTSTART_REQUIRE_HIT="1", **mode)


def test_why_names_the_value_for_which_dynamo_traced_again(job):
    for scale in (2, 3):
        job.run("model.py", f"SCALE = {scale}\n{PROGRAMS['torch']}")
    assert ("the stored trace differs in G['SCALE']" in job.cli("why", "f").stdout) == ARE_STORED
