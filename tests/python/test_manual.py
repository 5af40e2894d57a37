import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/python.md"


def test_the_examples_of_the_manual_run(run_python):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    program = "".join(examples) + "import ctypes; print(ctypes.CDLL(library).answer())"
    assert run_python(program) == "{} kernel.so\n42\n"
