"""hotstart.install() and uninstall(), in fresh interpreters."""

import os

import pytest
from toy_framework import Site

import hotstart


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.mark.parametrize(
    "steps",
    [
        "hotstart.install(); import toy",
        "import toy; hotstart.install()",
        "hotstart.install('toy'); hotstart.install(); import toy; hotstart.install('toy')",
        "import toy; hotstart.install(); hotstart.uninstall(); hotstart.install()",
    ],
)
def test_an_adapter_attaches_once_whenever_its_framework_is_imported(site, steps):
    done = site.run(f"import hotstart; {steps}; print(toy.compile('a'))")

    assert (done.stdout, done.stderr) == ("cached A\n", "")


def test_only_the_named_adapters_attach(site):
    done = site.run("import hotstart, toy; hotstart.install('jax'); print(toy.compile('a'))")

    assert done.stdout == "A\n"


def test_install_imports_no_framework_and_no_adapter(site):
    done = site.run("import hotstart, sys; hotstart.install(); print(*sys.modules)")

    unwanted = {"toy", "toy_adapter", "torch", "triton", "jax", "numba", "hotstart.adapters"}
    assert unwanted.isdisjoint(done.stdout.split())


def test_an_unknown_name_is_refused_with_the_known_ones():
    before = dict(os.environ)

    with pytest.raises(hotstart.UsageError, match=r"no adapter named 'pytorch'.* torch, .*triton"):
        hotstart.install("jax", "pytorch")

    assert os.environ == before


def test_a_bad_setting_is_refused_at_once(monkeypatch):
    monkeypatch.setenv("HOTSTART_MAX_SIZE", "plenty")

    with pytest.raises(hotstart.UsageError, match="plenty"):
        hotstart.install()


@pytest.mark.parametrize("python_path", ["pass", "del os.environ['PYTHONPATH']"])
def test_uninstall_restores_everything(site, python_path):
    site.run(f"""
        import os, sys, hotstart, toy
        {python_path}

        def state():
            return dict(os.environ), sys.path[:], sys.meta_path[:], dict(vars(toy))

        before = state()
        hotstart.install()
        assert all(now != then for now, then in zip(state(), before))
        hotstart.uninstall()
        assert state() == before
        hotstart.uninstall()
    """)


def test_a_framework_imported_after_uninstall_is_left_alone(site):
    site.run("""
        import hotstart
        hotstart.install()
        hotstart.uninstall()
        import toy
        assert toy.compile("a") == "A"
    """)


def test_a_framework_sees_its_ordinary_loader_and_a_failed_import_can_be_tried_again(site):
    site.write("toy.py", "import needed\nloader = __loader__\ndef compile(source): return source")
    site.run("""
        import importlib.machinery, importlib.util, sys, hotstart
        hotstart.install()
        assert importlib.util.find_spec("toy").loader.get_filename().endswith("toy.py")
        try:
            import toy
        except ImportError:
            sys.modules["needed"] = sys
        import toy
        assert type(toy.loader) is type(toy.__spec__.loader) is importlib.machinery.SourceFileLoader
        assert toy.compile("a") == "cached a"
    """)


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("toy.py", "__version__ = '2.0'\ndef compile(text): return text.upper()", "toy 2.0"),
        ("toy_adapter.py", "import absent", "absent"),
    ],
)
def test_an_adapter_that_cannot_attach_steps_aside_with_one_warning(site, file, text, reason):
    site.write(file, text)

    done = site.run("import hotstart; hotstart.install(); import toy; print(toy.compile('a'))")

    (warning,) = done.stderr.splitlines()
    assert reason in warning
    assert done.stdout == "A\n"


def test_child_processes_get_the_adapters(site):
    done = site.run("""
        import multiprocessing, os, subprocess, sys

        CHILD = [sys.executable, "-c", "import toy; print(toy.compile('a'))"]

        def work():
            import toy
            print(toy.compile("a"))

        if __name__ == "__main__":
            import hotstart
            hotstart.install("toy")
            for method in ("fork", "spawn", "forkserver"):
                child = multiprocessing.get_context(method).Process(target=work)
                child.start()
                child.join()
            subprocess.run(CHILD)
            subprocess.run(CHILD, env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)})
            hotstart.uninstall()
            subprocess.run(CHILD)
    """)

    assert (done.stdout.splitlines(), done.stderr) == (["cached A"] * 5 + ["A"], "")


def test_an_adapter_that_is_switched_off_does_not_attach_and_a_typo_is_named(site):
    program = """
        import hotstart, toy
        before = toy.compile
        hotstart.install()
        print(toy.compile is before)
    """
    settings = site.write("settings.toml", 'adapters_off = ["jax", "toy"]')
    assert site.run(program, HOTSTART_CONFIG=settings).stdout == "True\n"
    assert site.run(program, HOTSTART_ADAPTERS_OFF="jax, toy").stdout == "True\n"
    mistyped = site.run(program, HOTSTART_ADAPTERS_OFF="tyo")
    assert mistyped.stdout == "False\n"
    assert "names tyo, but the adapters are" in mistyped.stderr


@pytest.mark.parametrize("route", ["variable", "file"])
def test_under_disable_install_changes_nothing(site, route):
    settings = site.write("settings.toml", "disable = true")
    variables = {"HOTSTART_DISABLE": "1"} if route == "variable" else {"HOTSTART_CONFIG": settings}
    program = """
        import hotstart, os, sys, toy

        def state():
            return dict(os.environ), list(sys.path), list(sys.meta_path), toy.compile

        before = state()
        hotstart.install()
        print(state() == before, toy.compile("a"))
    """

    assert site.run(program, **variables).stdout == "True A\n"
