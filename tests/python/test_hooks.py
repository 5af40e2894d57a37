"""The interface that adapters are written against."""

import functools
import importlib
import sys
import types

import pytest

import hotstart
from hotstart.adapters import Hooks, MisfitError
from hotstart.adapters.kit.code import Walk


@pytest.fixture
def hooks():
    hooks = Hooks("toy")
    yield hooks
    hooks.detach()


@pytest.fixture
def toy():
    """A framework whose compile function logs its calls, and refuses an empty source."""
    module = types.ModuleType("toy")
    module.calls = []

    def compile(source, level=0):
        module.calls.append(source)
        if not source:
            raise SyntaxError("empty")
        return f"{source}@{level}"

    module.compile = compile
    return module


def shout(original, *args, **kwargs):
    return original(*args, **kwargs).upper()


def test_a_wrapper_is_given_the_original_and_the_arguments(hooks, toy):
    hooks.wrap(toy, "compile", shout, ("source",))

    assert toy.compile("a", level=2) == "A@2"
    assert toy.compile.__name__ == "compile"


@pytest.mark.parametrize(
    ("name", "parameters", "reason"),
    [
        ("link", (), "there is no toy.link"),
        ("compile", ("level",), r"toy.compile takes \(source, level\), not \(level\)"),
        ("compile", ("source", "level", "target"), "toy.compile takes"),
        ("calls", ("source",), "toy.calls is not a function"),
    ],
)
def test_a_hook_of_another_shape_is_a_misfit(hooks, toy, name, parameters, reason):
    with pytest.raises(MisfitError, match=reason):
        hooks.wrap(toy, name, shout, parameters)


def test_a_patch_has_one_fingerprint_whether_a_hook_is_below_or_above_it(hooks):
    def compile(source):
        return source

    def patched(original):
        return functools.wraps(original)(lambda source: original(source * 2))

    below = patched(hooks.wrap(types.SimpleNamespace(compile=compile), "compile", shout))
    above = hooks.wrap(types.SimpleNamespace(compile=patched(compile)), "compile", shout)

    assert Walk.digest_of(below) == Walk.digest_of(above) == Walk.digest_of(patched(compile))
    assert Walk.digest_of(above) != Walk.digest_of(compile)


def test_every_kind_of_method_is_wrapped_and_restored(hooks):
    class Base:
        def inherited(self):
            return "inherited"

    class Compiler(Base):
        def plain(self):
            return "plain"

        @classmethod
        def of_class(cls):
            return cls.__name__

        @staticmethod
        def static():
            return "static"

    class Child(Compiler):
        pass

    before = dict(vars(Compiler))
    hooks.wrap(Compiler, "plain", shout, ("self",))
    hooks.wrap(Compiler, "inherited", shout, ("self",))
    hooks.wrap(Compiler, "of_class", shout, ("cls",))
    hooks.wrap(Compiler, "static", shout)
    child = Child()

    results = [child.plain(), child.inherited(), child.of_class(), child.static()]
    assert results == ["PLAIN", "INHERITED", "CHILD", "STATIC"]
    assert Base().inherited() == "inherited"
    hooks.detach()
    assert dict(vars(Compiler)) == before


def test_a_later_patch_by_someone_else_stays_and_ours_passes_through(hooks, toy):
    ours = hooks.wrap(toy, "compile", shout)
    toy.compile = lambda source: ours(source) + "!"

    hooks.detach()

    assert toy.compile("a") == "a@0!"


def fails_before(original, source):
    raise KeyError("bug")


def fails_after(original, source):
    try:
        original(source)
    finally:
        raise KeyError("bug")


@pytest.mark.parametrize("wrapper", [fails_before, fails_after])
def test_an_adapters_fault_costs_one_warning_and_no_second_compile(hooks, toy, caplog, wrapper):
    hooks.wrap(toy, "compile", wrapper)

    assert toy.compile("a") == "a@0"
    with pytest.raises(SyntaxError, match="empty"):
        toy.compile("")

    assert toy.calls == ["a", ""]
    (warning,) = caplog.messages
    assert "toy adapter" in warning
    assert "KeyError('bug')" in warning


def test_the_frameworks_exception_passes_unchanged(hooks, toy, caplog):
    hooks.wrap(toy, "compile", shout)

    with pytest.raises(SyntaxError) as raised:
        toy.compile("")

    assert raised.value.__context__ is None
    assert toy.calls == [""]
    assert caplog.messages == []


@pytest.mark.parametrize("error", [hotstart.MissError("no entry"), KeyboardInterrupt()])
def test_a_required_hit_and_an_interrupt_are_not_faults(hooks, toy, caplog, error):
    def refuse(*_):
        raise error

    hooks.wrap(toy, "compile", refuse)

    with pytest.raises(type(error)):
        toy.compile("a")
    with pytest.raises(type(error)), hooks.guard():
        refuse()
    assert toy.calls == []
    assert caplog.messages == []


def test_a_guard_turns_a_fault_into_a_warning(hooks, caplog):
    with hooks.guard():
        raise KeyError("bug")

    assert len(caplog.messages) == 1


def test_a_misfit_in_a_later_stage_undoes_all_earlier_ones(
    hooks, toy, caplog, tmp_path, monkeypatch
):
    for name in ("toy_linker", "toy_loader"):
        (tmp_path / f"{name}.py").touch()
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    original, log = toy.compile, []
    hooks.wrap(toy, "compile", shout)
    hooks.on_detach(lambda: log.append("undone"))
    hooks.when_imported("toy_linker", lambda module: hooks.expect(module, "link"))
    hooks.when_imported("toy_loader", log.append)

    import toy_linker  # noqa: F401
    import toy_loader  # noqa: F401

    assert toy.compile is original
    assert log == ["undone"]
    (warning,) = caplog.messages
    assert "there is no toy_linker.link" in warning


def test_a_feature_that_does_not_fit_takes_along_only_those_that_need_it(
    hooks, tmp_path, monkeypatch, caplog
):
    (tmp_path / "parts").mkdir()
    for name in ("__init__", "late"):
        (tmp_path / "parts" / f"{name}.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    parts = importlib.import_module("parts")
    parts.a = parts.b = parts.c = parts.d = "stock"

    def patch(name, module="parts"):
        def attach(own):
            own.replace(parts, name, "patched")
            own.when_imported(module, lambda imported: own.expect(imported, "a"))

        return attach

    try:
        first = hooks.feature("first", patch("a", "parts.late"))
        hooks.feature("second", patch("b"), needs=[first])
        hooks.feature("third", patch("c"))
        hooks.feature("fourth", patch("d", "parts.renamed"))
        assert (parts.a, parts.b, parts.c, parts.d) == ("patched", "patched", "patched", "stock")
        importlib.import_module("parts.late")
        assert (parts.a, parts.b, parts.c) == ("stock", "stock", "patched")
        hooks.detach()
        assert parts.c == "stock"
    finally:
        for name in ("parts", "parts.late"):
            sys.modules.pop(name, None)
    assert [message.partition("own cache ")[2] for message in caplog.messages] == [
        "for fourth: there is no module parts.renamed",
        "for first: there is no parts.late.a",
    ]


def test_a_method_is_wrapped_once_its_module_has_been_imported(hooks, load):
    hooks.wrap_later("app", "Compiler.run", shout, ("self", "source"))

    app = load("class Compiler:\n  def run(self, source): return source")

    assert app.Compiler().run("a") == "A"
    hooks.detach()
    assert app.Compiler().run("a") == "a"


def test_a_class_that_a_later_module_lacks_is_a_misfit(hooks, load, caplog):
    hooks.wrap_later("app", "Compiler.run", shout)

    load("")

    assert "there is no app.Compiler" in caplog.text
