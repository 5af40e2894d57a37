"""Files that Inductor writes only if they are absent, and then trusts.

Whenever Inductor is about to use one, it also holds what the file should contain.
"""

import contextlib
import os
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.inductor import CODECACHE
from hotstart.adapters.kit.files import ensure_file

_BUNDLER = "torch._inductor.triton_bundler"
_MULTI_KERNEL = "torch._inductor.codegen.multi_kernel"


def attach(hooks: Hooks) -> None:
    def heal(path: str, content: str | bytes) -> None:
        if isinstance(content, bytes):
            ensure_file(path, content)
        elif not _holds(path, content):
            hooks.module(CODECACHE).write_atomic(path, content, make_dirs=True)

    def write(original: Original, content: str | bytes, *args: Any, **kwargs: Any) -> Any:
        """C++ sources, the header's stub, Python wrappers and Triton kernels."""
        key, path = original(content, *args, **kwargs)
        heal(path, content)
        return key, path

    def write_to_disk(original: Original, graph: Any) -> Any:
        """The wrapper of a graph that was found in a cache."""
        path = original(graph)
        heal(path, graph.source_code)
        return path

    def read_and_emit(original: Original, bundle: Any) -> Any:
        """The GPU binaries that a graph carries, which are skipped if their folder is there."""
        module = hooks.module(_BUNDLER)
        for kernel in bundle.kernel_artifacts:
            folder = os.path.join(module.triton_cache_dir(kernel.device), kernel.kernel_hash)
            if not os.path.isdir(folder):
                continue
            for file in kernel.artifacts:
                content = file.payload
                if file.filename.endswith(".json"):
                    content = content.replace(module.TritonBundler._REPLACE_BYTES, folder.encode())
                with contextlib.suppress(OSError):  # A read-only folder is used as it is.
                    ensure_file(os.path.join(folder, file.filename), content)
        return original(bundle)

    def load_cache(original: Original, call: Any) -> None:
        """Which of several kernels was fastest. Without the file it is measured again."""
        try:
            original(call)
        except ValueError:
            call.cache_file_path().unlink(missing_ok=True)

    wrap = hooks.wrap_later
    wrap(CODECACHE, "write", write, ("content",))
    wrap("torch._inductor.output_code", "CompiledFxGraph.write_to_disk", write_to_disk, ("self",))
    wrap(_BUNDLER, "TritonBundler.read_and_emit", read_and_emit, ("bundle",))
    wrap(_MULTI_KERNEL, "MultiKernelCall.load_cache", load_cache, ("self",))


def _holds(path: str, text: str) -> bool:
    # Inductor names a file after its stripped text, so one name has several right contents.
    try:
        with open(path, newline="") as file:
            return file.read().strip() == text.strip()
    except (OSError, UnicodeError):
        return False
