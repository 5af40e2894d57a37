"""The frameworks' part of `hotstart doctor`. See src/insight/doctor/frameworks.cpp.

Each adapter is attached to its real framework, in a process of its own: an import may crash or
hang, and one framework may hide another's trouble.
"""

import importlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hotstart
from hotstart import _imports
from hotstart._install import _ENABLED, _installed, registry
from hotstart._rows import Row, write_rows

_SECONDS_TO_IMPORT = 180


def _attach(name: str) -> list[Row]:
    hotstart.uninstall()  # After `hotstart enable`, the other adapters wait for imports too.
    hotstart.install(name)
    try:
        version = str(getattr(importlib.import_module(name), "__version__", ""))
    except Exception as error:
        return [("unimportable", name, "", repr(error))]

    # An adapter hooks each part of its framework only when a program comes to import that part.
    tried, unreached = {name}, []
    while waiting := [m for m, calls in _imports._watchers.items() if calls and m not in tried]:
        tried.add(waiting[0])
        try:
            importlib.import_module(waiting[0])
        except Exception as error:
            unreached.append(f"{waiting[0]}: {error!r}")
    adapter = _installed[name]._hooks
    assert adapter is not None
    rows: list[Row] = [("unreached", name, version, unreached[0])] if unreached else []
    for hooks in [adapter] if adapter._misfit or not adapter._features else adapter._features:
        if hooks._misfit:
            rows.append(("misfit", name, version, hooks._misfit, hooks._feature))
        elif not unreached:
            rows.append(("fits", name, version, ", ".join(hooks._tested), hooks._feature))
    return rows


def _try_in_child(name: str) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="hotstart-doctor-", ignore_cleanup_errors=True) as temp:
        environment = {
            variable: value
            for variable, value in os.environ.items()
            if not variable.startswith(("HOTSTART_", "_HOTSTART_"))
        }
        environment |= dict.fromkeys(["TMPDIR", "XDG_CACHE_HOME", "HOTSTART_DIR"], temp)
        environment |= {"HOTSTART_CONFIG": os.devnull, "PYTHONDONTWRITEBYTECODE": "1"}
        answer = Path(temp, "answer.json")
        command = [sys.executable, "-P", "-m", "hotstart._install.fit", name, str(answer)]
        # Not a pipe, which a process that the framework started could hold open.
        with open(Path(temp, "log"), "wb") as log:
            try:
                status = subprocess.run(
                    command, env=environment, stdout=log, stderr=log, timeout=_SECONDS_TO_IMPORT
                ).returncode
            except subprocess.TimeoutExpired:
                why = f"it had not finished after {_SECONDS_TO_IMPORT} s"
            else:
                how = f"by signal {-status}" if status < 0 else f"with status {status}"
                why = f"it ended the process {how}"
        if not answer.exists():
            return [("unimportable", name, "", why)]
        return [tuple(row) for row in json.loads(answer.read_text())]


def _is_installed(name: str) -> bool:
    spec = importlib.util.find_spec(name.partition(".")[0])
    return spec is not None and spec.origin is not None  # A stray directory has no origin.


def main() -> None:
    if len(sys.argv) == 3:
        Path(sys.argv[2]).write_text(json.dumps(_attach(sys.argv[1])))
        return
    state = "enabled" if hasattr(sys, _ENABLED) else ""
    names = sorted(filter(_is_installed, registry.adapters()))
    with ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0)))) as pool:
        rows = [row for found in pool.map(_try_in_child, names) for row in found]
    write_rows([("python", sys.executable, hotstart.__version__, state), *rows])


if __name__ == "__main__":
    main()
