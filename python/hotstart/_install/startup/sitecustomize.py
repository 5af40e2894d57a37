"""Switches on Hotstart's adapters in a Python that has this directory on its PYTHONPATH.

Any interpreter of a job may run this file, also one too old for Hotstart, so its syntax is plain.
"""

import os
import sys


def _run_the_hidden_sitecustomize() -> None:
    """Runs the sitecustomize that Python would have found without this one."""
    here = os.path.dirname(os.path.abspath(__file__))
    places = [(i, entry) for i, entry in enumerate(sys.path) if os.path.abspath(entry) == here]
    for index, _ in reversed(places):
        del sys.path[index]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this_module)
        # Children whose PYTHONPATH is made from sys.path need this directory too.
        for index, entry in places:
            sys.path.insert(index, entry)


def _borrow_the_package() -> None:
    """Imports the package that holds this file, and none of the others that lie beside it."""
    from importlib import machinery, util

    package = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    spec = machinery.PathFinder.find_spec("hotstart", [os.path.dirname(package)])
    if spec and spec.loader and machinery.PathFinder.find_spec("_native", [package]):
        module = sys.modules["hotstart"] = util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _install() -> None:
    try:
        try:
            __import__("hotstart._native")
        except ImportError as error:
            if error.name != "hotstart":
                raise
            _borrow_the_package()
            __import__("hotstart._native")
        from hotstart._install import install_inherited
    except Exception as error:
        # This process's children most likely share its interpreter, and need not say it again.
        if os.environ.get("_HOTSTART_WARNED") != sys.executable:
            os.environ["_HOTSTART_WARNED"] = sys.executable
            sys.stderr.write(
                "hotstart: " + sys.executable + " runs without the cache, as it cannot import "
                "hotstart (" + str(error) + "); install the package for that Python\n"
            )
    else:
        install_inherited()


if __name__ == "sitecustomize":
    try:
        _run_the_hidden_sitecustomize()  # First, since it may be what makes hotstart importable.
    finally:
        if os.environ.get("_HOTSTART_ADAPTERS"):
            _install()
