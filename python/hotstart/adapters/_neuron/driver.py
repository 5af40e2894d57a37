"""`neuronx-cc` itself, as the torch-neuronx that needs no XLA starts it.

That one compiles from C++, where nothing can be hooked. But the compiler is a Python program, so
this adapter attaches inside it. It takes only that caller's command, which gives back one file.
"""

import os
import sys
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._neuron.request import Request, split_target
from hotstart.adapters._neuron.store import Job

_INPUTS = ("module.mlir", "module.hlo.pb")
_OUTPUT = "module.neff"
# A kernel or an operator of the user's is in a file that the module only names.
_NAMES_FILES = (b"AwsNeuronCustomNativeKernel", b"AwsNeuronCustomOp")
_WANTS_A_COMPILE = (
    "TORCH_NEURONX_NEFF_DISABLE_CACHE",
    "TORCH_NEURONX_PRESERVE_COMPILATION_ARTIFACTS",
)


def attach(hooks: Hooks) -> None:
    def main(original: Original, *args: Any, **kwargs: Any) -> Any:
        job = None if args or kwargs else _job(hooks.cache, sys.argv[1:])
        if job is None:
            return original(*args, **kwargs)

        def compile(claim: hotstart.Claim) -> Any:
            def end(status: object) -> None:
                if status in (None, 0):
                    with hooks.guard():
                        job.publish(claim, None)

            try:
                status = original()
            except SystemExit as ending:
                end(ending.code)
                raise
            end(status)
            return status

        return job.run(lambda: None, compile, hit=lambda: 0)

    hooks.wrap_later("neuronxcc.driver.CommandDriver", "main", main)


def _job(cache: hotstart.Cache, words: list[str]) -> Job | None:
    """For `compile INPUT FLAG... --output OUTPUT`, with both files in the working directory."""
    if len(words) < 4 or (words[0], words[-2]) != ("compile", "--output"):
        return None
    source, neff = Path(words[1]).resolve(), Path(words[-1]).resolve()
    target, flags = split_target(words[2:-2])
    if (
        source not in [Path.cwd() / name for name in _INPUTS]
        or neff != Path.cwd() / _OUTPUT
        or not source.is_file()
        or target is None
        or any(
            os.environ.get(name, "").lower() not in ("", "0", "false") for name in _WANTS_A_COMPILE
        )
    ):
        return None
    module = source.read_bytes()
    if any(call in module for call in _NAMES_FILES):
        return None
    request = Request(hlo=module, flags=flags, target=target, options={"input": source.name})
    return Job(cache, request, neff, None)
