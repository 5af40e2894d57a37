"""The program behind `hotstart config --xla`. src/cli/xla_report.cpp reads its output."""

import os
import sys

import hotstart
from hotstart._rows import Row, write_rows
from hotstart.runtime import configure_xla


def main() -> None:
    rows: list[Row]
    try:
        setup = configure_xla(dry_run=True)
    except hotstart.UsageError as error:
        rows = [("error", str(error))]
    else:
        rows = [("facts", sys.executable, setup.device or "", setup.tpu or "")]
        for name, value in setup.changed.items():
            rows.append(("changed", name, os.environ.get(name, ""), value))
        for name, library in setup.libraries.items():
            rows.append(("libraries", name, library.source, library.origin, library.path))
        rows += [("plugins", name, plugin.value) for name, plugin in setup.plugins.items()]
        rows += [("warnings", text) for text in setup.warnings]
    write_rows(rows)


if __name__ == "__main__":
    main()
