"""A tiny framework with a third-party adapter, installed in a directory of its own."""

import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

_FILES = {
    "toy.py": """
        __version__ = "1.0"

        def compile(source):
            return source.upper()
    """,
    "toy_adapter.py": """
        import hotstart

        def attach(hooks):
            def cached(original, source):
                def build():
                    return hotstart.Files({"code": original(source).encode()}, compile_time=1.5)

                key = hotstart.Key("toy", source=source)
                return "cached " + hooks.cache.get_or_compile(key, build).text("code")

            hooks.wrap(hooks.module("toy"), "compile", cached, ("source",))
    """,
    "toy_adapter-1.0.dist-info/entry_points.txt": """
        [console_scripts]
        before = toy:compile

        [hotstart.adapters]
        toy = toy_adapter:attach

        [pytest11]
        after = toy
    """,
}


class Site:
    """The directory, and Pythons that can import from it."""

    def __init__(self, directory):
        self.directory = directory
        for name, text in _FILES.items():
            self.write(name, text)

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def environment(self, **variables):
        search_path = [self.directory, Path(find_spec("hotstart").origin).parents[1]]
        return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, search_path)), **variables}

    def run(self, program, *, prefix=(), status=0, **variables):
        """Runs `program`, which is not in the directory that Python searches."""
        command = [*prefix, sys.executable, self.write("app/main.py", program)]
        environment = self.environment(**variables)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done
