from subjects.triton_subject import SUBJECT

from suites import Part


def files(name, *names, at_least):
    return Part(
        name=f"triton-{name}",
        subject=SUBJECT,
        spy="triton_spy",
        tests=tuple(f"{{source}}/python/test/unit/{file}.py" for file in names),
        at_least=at_least,
        expect_hits=("::test_compile_module$",),
    )


_FILES = ("language/test_compile_only", "language/test_compile_errors", "runtime/test_build")
_FILES += ("runtime/test_subproc", "tools/test_irsource", "language/test_line_info")

PARTS = [files("compiler", *_FILES, at_least=30)]
