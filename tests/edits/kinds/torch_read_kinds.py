"""Files and variables that code reads while torch makes a graph."""

from kinds import STANDARD_CHANGE, STANDARD_VALUE, Edit
from kinds._torch_parts import ADAPTER, DRIVER, FILE, SINE, derivative, join

__all__ = ["ADAPTER", "EDITS"]

EDITS = [
    Edit(
        "setting",
        "of decimal, for a derivative",
        derivative(
            "import decimal; decimal.getcontext().prec = $value\n",
            "def backward(context, g): return g * len(str(decimal.Decimal(1) / 3))\n",
        ),
    ),
    Edit(
        "setting",
        "of the standard library, for a derivative",
        derivative(
            f"{STANDARD_CHANGE}\n", f"def backward(context, g): return g * {STANDARD_VALUE}\n"
        ),
    ),
    Edit(
        "constant",
        "file that NumPy reads for a derivative",
        derivative(
            "import numpy\nnumpy.save('factor.npy', $value)\n",
            "def backward(context, g): return g * int(numpy.load('factor.npy'))\n",
        ),
        is_cached=False,
    ),
    Edit(
        "constant",
        "file that torch reads for a derivative",
        derivative(
            "torch.save($value, 'factor.pt')\n",
            "def backward(context, g): return g * torch.load('factor.pt')\n",
        ),
        is_cached=False,
    ),
    Edit(
        "constant",
        "file that a library reads for a derivative",
        derivative("import tables\ndef backward(context, g): return g * tables.factor()\n"),
        files={"site-packages/tables.py": "def factor(): return int(open('factor.txt').read())"}
        | FILE,
        is_cached=False,
    ),
    Edit(
        "constant",
        "file that a derivative holds open",
        derivative(
            "file = open('factor.txt')\n",
            "def backward(context, g): return g * int(file.seek(0) or file.read())\n",
        ),
        files=FILE,
        is_cached=False,
    ),
    Edit(
        "constant",
        "file that a program reads for a patch",
        join(
            DRIVER,
            """
            from subprocess import getoutput

            patch("fx_codegen_and_compile", lambda: int(getoutput("cat factor.txt")))
            """,
            SINE,
        ),
        files=FILE,
        is_cached=False,
    ),
    *(
        Edit(
            "constant",
            f"file that the lowering of a backward graph reads, {name}",
            join(
                f"torch._functorch.config.{setting}\n",
                """
                @lowering.register_lowering(aten.cos.default)
                def lower(x):
                    return lowering.mul(x, int(open("factor.txt").read()))

                def result():
                    return gradient(lambda x: x.sin())
                """,
            ),
            files=FILE,
            is_cached=False,
        )
        for name, setting in {
            "by default": "enable_autograd_cache = True",
            "in a bundle": "bundled_autograd_cache = True",
            "as a server has it": "enable_autograd_cache = False",
        }.items()
    ),
    Edit(
        "constant",
        "file that an object's key stands for",
        derivative(
            """
            class Table:
                def factor(self):
                    return int(open("factor.txt").read())

                def __hotstart_key__(self):
                    return self.factor()

            table = Table()

            def backward(context, g):
                return g * table.factor()
            """
        ),
        files=FILE,
    ),
    Edit(
        "variable",
        "read by a derivative",
        derivative("def backward(context, g): return g * int(os.environ['FACTOR'])\n"),
        environment={"FACTOR": "$value"},
        is_cached=False,
    ),
    Edit(
        "variable",
        "read by a library for a derivative",
        derivative("import tables\ndef backward(context, g): return g * tables.factor()\n"),
        files={
            "site-packages/tables.py": "import os\ndef factor(): return int(os.getenv('FACTOR'))"
        },
        environment={"FACTOR": "$value"},
    ),
    Edit(
        "constant",
        "size of a file that a derivative asks for",
        derivative(
            "open('factor.bin', 'wb').write(bytes($value))\n",
            "def backward(context, g): return g * os.path.getsize('factor.bin')\n",
        ),
        is_cached=False,
    ),
    Edit(
        "variable",
        "read under another name",
        derivative(
            "from os import environ as table\n",
            "def backward(context, g): return g * int(table['FACTOR'])\n",
        ),
        environment={"FACTOR": "$value"},
        is_cached=False,
    ),
]
