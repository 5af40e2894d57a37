"""Explicit, repeatable set-up of a compiler's runtime. See docs/reference/runtime.md.

Importing this package changes nothing, and imports no framework.
"""

from hotstart.runtime._fingerprint import fingerprint
from hotstart.runtime._flags import merge_flags
from hotstart.runtime._libraries import Library, find_library
from hotstart.runtime._xla import XlaSetup, configure_xla

__all__ = ["Library", "XlaSetup", "configure_xla", "find_library", "fingerprint", "merge_flags"]
