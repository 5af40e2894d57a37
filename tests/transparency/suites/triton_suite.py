from subjects.triton_subject import SUBJECT

from suites import Part

_FILES = ("language/test_compile_only", "language/test_compile_errors", "runtime/test_build")
_FILES += ("runtime/test_subproc", "tools/test_irsource", "language/test_line_info")

PARTS = [
    Part(
        name="triton-compiler",
        subject=SUBJECT,
        spy="triton_spy",
        tests=tuple(f"{{source}}/python/test/unit/{name}.py" for name in _FILES),
        at_least=30,
    )
]
