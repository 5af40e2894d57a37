"""Lets the workers of `multiprocessing` finish their uploads.

A worker ends with `os._exit`, or by the SIGTERM with which pools and Inductor stop theirs. Neither
runs an exit hook, so its last entries would be lost and other hosts would wait out its leases.

The first Cache that has a remote imports this module, which never imports `multiprocessing`.
"""

import os
import sys

from hotstart import _native

# After the program's own finalizers, which may still compile.
_LAST = -sys.maxsize


def _finish_uploads_at_the_end(_: object = None) -> None:
    sys.modules["multiprocessing.util"].Finalize(None, _native.finish_uploads, exitpriority=_LAST)
    _native.defer_sigterm_for_uploads()


def _watch_for_a_worker() -> None:
    """A worker drops all finalizers when it begins, and then runs the hooks registered here."""
    util = sys.modules.get("multiprocessing.util")
    # Another thread may have been importing it during the fork.
    if register := getattr(util, "register_after_fork", None):
        register(_native, _finish_uploads_at_the_end)


def _is_worker() -> bool:
    process = sys.modules.get("multiprocessing.process")
    if not hasattr(sys.modules.get("multiprocessing.util"), "Finalize") or process is None:
        return False
    # A spawned worker imports the main module before it knows its parent.
    is_starting = getattr(process.current_process(), "_inheriting", False)
    return is_starting or process.parent_process() is not None


os.register_at_fork(after_in_child=_watch_for_a_worker)
_watch_for_a_worker()
if _is_worker():
    _finish_uploads_at_the_end()
