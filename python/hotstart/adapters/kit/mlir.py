"""Runs of an MLIR pipeline, whose result is a module too."""

import io
import os
import re
from collections.abc import Callable
from typing import Any

import hotstart
from hotstart.adapters.kit.audits import by_form

_LOCATIONS = "the source's paths and lines"
_VARIABLES = ("LLVM_", "NV_NVVM_", "NVVM_")
# A string of a module's that may name a library to link.
_LIBRARY = re.compile(r'"([^"\n]{1,4096}\.(?:a|bc|cubin|fatbin|ll|ltoir|o|ptx))"')


def lower(
    cache: hotstart.Cache,
    name: str,
    module: Any,
    pipeline: str,
    run: Callable[[], Any],
    /,
    *,
    keeps_lines: bool,
    **fields: Any,
) -> Any:
    """Returns the module that `run()` does, or one like it from the cache.

    `name` and `fields` are the key's, beside the module, the pipeline and the files that those two
    name. Where the source is counts only with `keeps_lines`, or if the result spells that out.
    """
    text = _text(module)
    places = {_LOCATIONS: hotstart.Key("mlir", it=_text(module, enable_debug_info=True)).hex()}
    key = hotstart.Key(name, module=text, **pipeline_fields(pipeline, text), **fields)

    def parse(bytecode: bytes) -> Any:
        return type(module).parse(bytecode, context=module.context)

    with cache.claim(key, values=places) as claim:
        if claim.entry is not None:
            try:
                return parse(bytes(claim.entry["module"]))
            except Exception as error:
                cache.reject(key, f"MLIR could not read it: {error}")
                return run()
        result, bytecode = run(), io.BytesIO()
        result.operation.write_bytecode(bytecode)
        is_tied = keeps_lines or (".py" in _text(result) and ".py" not in text)
        claim.publish(
            hotstart.Files(
                {"module": bytecode.getvalue()},
                depends_on_values=places if is_tied else None,
                compare_with=by_form(lambda _, content: _text(parse(content))),
            )
        )
        return result


def pipeline_fields(pipeline: str, module: str = "") -> dict[str, Any]:
    """Key fields for a pipeline, LLVM's variables, and the files that it or the module names."""
    return {
        "pipeline": pipeline,
        "files": [hotstart.File(path) for path in _files_named(pipeline, module)],
        "variables": {n: value for n, value in os.environ.items() if n.startswith(_VARIABLES)},
    }


def _text(module: Any, **options: bool) -> str:
    """In the generic form, from which no dialect can leave anything out."""
    return str(module.operation.get_asm(print_generic_op_form=True, **options))


def _files_named(pipeline: str, module: str) -> list[str]:
    quoted = [word for part in re.split("['\"]", pipeline) for word in part.split(",")]
    words = [*quoted, *re.split(r"[\s'\"=,{}()]", pipeline), *_LIBRARY.findall(module)]
    return [word for word in dict.fromkeys(words) if os.path.isfile(word)]
