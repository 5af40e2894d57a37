"""The tests that Numba's wheel ships, and libraries that are built on it."""

from subjects.numba_subject import SUBJECT

from suites import Part

_ENVIRONMENT = {"NUMBA_NUM_THREADS": "2"}
_COUNTS = "They expect a miss in a new `CACHE_DIR`, and count the hits there"


def _tests(name, modules, at_least, environment=None, **options):
    """`modules` are named without `test_`, and may go on to a class, as in `sets::TestSets`."""
    names = (
        f"numba.tests.{word}" if "." in word else f"numba.tests.test_{word}"
        for word in modules.split()
    )
    return Part(
        name=f"numba-{name}",
        subject=SUBJECT,
        spy="numba_spy",
        tests=("--pyargs", *names),
        environment=_ENVIRONMENT | (environment or {}),
        at_least=at_least,
        **options,
    )


def _program(library):
    return Part(
        name=f"numba-{library}",
        subject=SUBJECT,
        spy="numba_spy",
        program=f"{library}_program.py",
        # Some of their parallel loops race, by design.
        environment=_ENVIRONMENT | {"NUMBA_NUM_THREADS": "1"},
    )


PARTS = [
    _tests(
        "calls",
        "recursion closure globals cfunc withlifting object_mode warnings annotations locals"
        " nested_calls func_lifetime dyn_func jitmethod literal_dispatch",
        190,
        in_slice=True,
        expect_hits=("::test_objmode_caching_",),
    ),
    _tests(
        "dispatch",
        "dispatcher serialize function_type ctypes cffi event debug debuginfo pipeline api"
        " errorhandling errormodels fastmath boundscheck gil inlining looplifting",
        280,
    ),
    _tests(
        "language",
        "flow_control dataflow generators try_except exceptions ssa comprehension optional print"
        " range enums obj_lifetime make_function_to_jit_function analysis tuples",
        400,
    ),
    _tests(
        "extensions",
        "extending extending_types struct_ref ndarray_subclasses",
        85,
        excused={"::test_(structref_caching|caching_overload_method)$": _COUNTS},
        expect_hits=("::test_check_objmode_cache_ndarray$",),
    ),
    _tests(
        "types",
        # The rest of `types` makes a module with a random name, so each run has other code.
        "jitclasses asnumbatype datamodel typeof nrt types::TestTypes types::TestNumbers"
        " types::TestPickling types::TestSignatures types::TestRecordDtype types::TestDType"
        " types::TestIssues",
        220,
    ),
    _tests(
        "numbers",
        "builtins mathlib complex casting operators::TestOperators operators::TestStaticPower"
        " operators::TestBooleanLiteralOperators random::TestRandomMultinomial",
        400,
    ),
    _tests(
        "containers",
        "lists dicts sets::TestSetLiterals sets::TestSetReflection typedlist::TestNoneType"
        " dictobject::TestLiteralStrKeyDict dictobject::TestDictWithJitclass"
        " unicode::TestUnicodeInTuple unicode::TestUnicodeIteration mixed_tuple_unroller",
        260,
    ),
    _tests(
        "arrays",
        "record_dtype indexing npdatetime array_constants",
        300,
    ),
    _tests(
        "expressions",
        # `TestExternalTypes` makes a module with a random name too.
        "buffer_protocol linalg::TestTrace"
        " array_exprs::TestArrayExpressions array_exprs::TestRewriteIssues"
        " array_exprs::TestSemantics array_exprs::TestOptionals"
        " array_exprs::TestOptionalsExceptions",
        30,
    ),
    _tests(
        "ufuncs",
        "npyufunc.test_gufunc npyufunc.test_ufuncbuilding npyufunc.test_dufunc::TestDUFunc"
        " npyufunc.test_dufunc::TestDUFuncPickling parfors::TestParforsDiagnostics"
        " parfors::TestParforChunksizing parfors::TestParforsOptions"
        " stencils::TestStencil::test_stencil_call_const",
        120,
        # Numba's tests of parallel loops otherwise start a process each.
        environment={"SUBPROC_TEST": "1"},
    ),
    *map(_program, ("umap", "pynndescent", "librosa", "stumpy", "sparse")),
]
