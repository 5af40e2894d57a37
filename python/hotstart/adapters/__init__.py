"""The interface between Hotstart and a framework. See docs/reference/adapters.md.

An adapter is a function ``attach(hooks: Hooks) -> None``, registered under the name of a module and
called once that module has been imported.
"""

from hotstart.adapters._hooks import Hooks, MisfitError, Original

__all__ = ["Hooks", "MisfitError", "Original"]
