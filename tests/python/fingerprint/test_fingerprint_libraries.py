"""An installed library counts as a whole."""

import os
import sys

import pytest

from hotstart._fingerprint import fingerprint


def installed(code, *, digest, distribution="lib"):
    return {
        "lib/__init__.py": code,
        f"{distribution}-1.0.dist-info/RECORD": f"lib/__init__.py,sha256={digest},1\n",
    }


@pytest.mark.parametrize("distribution", ["lib", "another_name"])
@pytest.mark.parametrize(
    "source",
    [
        "import lib\ndef f(): return lib.g()",
        "from lib import g\ndef f(): return g()",
        "from lib import C\ndef f(): return C()",
        "def f():\n  import lib\n  return lib.g()",
    ],
)
def test_a_library_counts_by_its_installed_files_and_is_not_read(load, source, distribution):
    code = "hidden = (x for x in 'a')\ndef g(): return hidden\nclass C: pass"
    first, moved, rebuilt = (
        fingerprint(load(source, site=installed(code, digest=d, distribution=distribution)).f)
        for d in "aab"
    )
    assert first == moved != rebuilt


def test_a_library_without_a_record_counts_by_its_content_and_not_its_times(load):
    def installed_at(time, code):
        app = load("import lib\ndef f(): return lib.K", site={"lib/__init__.py": code})
        os.utime(app.lib.__file__, (time, time))
        return fingerprint(app.f)

    assert installed_at(1, "K = 1") == installed_at(2, "K = 1")
    assert installed_at(1, "K = 1") != installed_at(1, "K = 2")


def test_a_library_that_is_imported_late_is_not_imported_early(load):
    app = load("def f():\n  import lib\n  return lib.K", site=installed("K = 1", digest="a"))
    before = fingerprint(app.f)
    assert "lib" not in sys.modules
    app.f()
    assert fingerprint(app.f) == before


def test_an_installed_function_is_read_like_the_users_own(load):
    app = load("from lib import f", site=installed("K = 1\ndef f(): return K", digest="a"))
    before = fingerprint(app.f)
    sys.modules["lib"].K = 2
    assert fingerprint(app.f) != before


def test_a_subclass_of_an_installed_class_counts_for_code_that_lists_them(load):
    app = "import lib\nclass B(lib.A): k = {}\ndef f(): return lib.A.__subclasses__()[0].k"
    site = {"lib/__init__.py": "class A: pass"}
    digests = [fingerprint(load(app.format(k), site=site).f) for k in (1, 2, 1)]
    assert digests[0] == digests[2] != digests[1]
