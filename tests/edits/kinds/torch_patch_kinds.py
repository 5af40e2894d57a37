"""Changes to torch's compiler itself."""

from kinds import Edit, one_of
from kinds._torch_parts import ADAPTER, DRIVER, SINE, join

__all__ = ["ADAPTER", "EDITS"]

EDITS = [
    Edit(
        "code",
        "patch of the compiler",
        join(
            """
            from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides

            CppOverrides.sin = staticmethod(lambda x: "float($value)")
            CppVecOverrides.sin = staticmethod(lambda x: "at::vec::Vectorized<float>($value)")
            """,
            SINE,
        ),
    ),
    Edit(
        "code",
        "helper of a patch of the driver",
        join(DRIVER, "patch('fx_codegen_and_compile', lambda: $value)\n", SINE),
    ),
    Edit(
        "code",
        "one of torch's own functions as a patch",
        join(
            """
            from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides

            for overrides in (CppOverrides, CppVecOverrides):
                overrides.sin = vars(overrides)["$value"]
            """,
            SINE,
        ),
        one_of("cos", "exp", "sin"),
    ),
    *(
        Edit(
            "code",
            f"patch between forward and backward, {name}",
            """
            from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides

            def patch():
                CppOverrides.cos = staticmethod(lambda x: "float(7)")
                CppVecOverrides.cos = staticmethod(lambda x: "at::vec::Vectorized<float>(7)")

            def result():
                x = torch.arange(4.0, requires_grad=True)
                y = forward(lambda x: x.sin(), x, options={"cpp.simdlen": 1})
                $value
                y.sum().backward()
                return x.grad
            """,
            lambda generator, values=values: values,
        )
        for name, values in {"added": ["", "patch()"], "removed": ["patch()", ""]}.items()
    ),
    *(
        Edit(
            "constant",
            f"constant of the compiler, {name}",
            f"""
            from torch._inductor.codegen import cpp

            {statement}

            def result():
                return forward(lambda x: (x * 100).short().float(), options={{"cpp.simdlen": 1}})
            """,
            one_of("int8_t", "int16_t"),
        )
        for name, statement in {
            "assigned": "cpp.DTYPE_TO_CPP = cpp.DTYPE_TO_CPP | {torch.int16: '$value'}",
            "changed in place": "cpp.DTYPE_TO_CPP[torch.int16] = '$value'",
        }.items()
    ),
    Edit(
        "constant",
        "mock as a patch",
        join(
            """
            from unittest.mock import Mock

            from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides

            CppOverrides.sin = Mock(return_value="float($value)")
            CppVecOverrides.sin = Mock(return_value="at::vec::Vectorized<float>($value)")
            """,
            SINE,
        ),
    ),
    Edit(
        "constant",
        "global of a patch round a hook",
        join(DRIVER, "FACTOR = $value\npatch('_compile_fx_inner', lambda: FACTOR)\n", SINE),
    ),
    Edit(
        "closure",
        "state of a patch between two compiles",
        """
        from torch._inductor.codegen.cpp import CppOverrides, CppVecOverrides

        def patch(state):
            CppOverrides.sin = staticmethod(lambda x: f"float({state[0]})")
            CppVecOverrides.sin = staticmethod(lambda x: f"at::vec::Vectorized<float>({state[0]})")
            return state

        def result():
            state = patch([1])
            first = forward(lambda x: x.sin() + 1)
            state[0] = $value
            return [first, forward(lambda x: x.sin() + 1)]
        """,
    ),
    Edit(
        "closure",
        "patch that counts its calls and logs them",
        join(
            DRIVER,
            """
            calls = []

            def factor(k=$value):
                calls.append(os.getpid())
                with open("calls.log", "a") as log:
                    log.write("called")
                return k

            patch("fx_codegen_and_compile", factor)

            def result():
                return gradient(lambda x: (x + 1) * x)
            """,
        ),
    ),
]
