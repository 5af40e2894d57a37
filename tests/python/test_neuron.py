"""The Neuron adapter, on the stand-in for the SDK."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import CalledProcessError

import pytest
from fake_machine import machine as machine
from fake_neuron import sdk as sdk

import hotstart
from hotstart.adapters._neuron.request import Request
from hotstart.adapters.neuron import neff_cache


@pytest.fixture(params=["trace", "jit"])
def build(request, sdk):
    """Each of the SDK's two ways to its compiler."""
    return getattr(sdk, request.param)


def neff(graph, *flags, target="trn1", version="2.0.1+abc"):
    return f"{graph} by {version} with {[f'--target={target}', *flags]}"


def test_a_hit_gives_what_the_compile_gave(sdk, build, caplog):
    with neff_cache():
        results = [build(graph, ["-O1"]) for graph in ["transposed", "plain"] * 2]

    made = [(neff("transposed", "-O1"), "stub of transposed"), (neff("plain", "-O1"), None)]
    assert results == made * 2
    assert sdk.compiles == 2
    assert sdk.neuron_cache.exists() == (build is sdk.jit)
    assert caplog.messages == []


def test_one_entry_holds_the_outputs_and_the_inputs(build, cache):
    with neff_cache():
        build("transposed", ["-O1"])

    entry = cache.get(Request(hlo=b"0;transposed", flags=["-O1"], target="trn1", options={}).key())
    assert {name: entry.text(name) for name in entry} == {
        "model.neff": neff("transposed", "-O1"),
        "wrapped_neff.hlo": "stub of transposed",
        "model.hlo_module.pb": "0;transposed",
        "compile_flags.json": json.dumps(["--target=trn1", "-O1"]),
    }


def test_the_key_covers_the_graph_flags_compiler_target_and_runtime(sdk, build, machine):
    with neff_cache():
        assert build("a", ["-O1", "-g"])[0] == neff("a", "-O1", "-g")
        assert build("b", ["-O1", "-g"])[0] == neff("b", "-O1", "-g")
        assert build("a", ["-O", "1-g"])[0] == neff("a", "-O", "1-g")
        assert build("a", ["-O1 -g"])[0] == neff("a", "-O1 -g")
        assert build("a", ["--target=trn2", "-O1", "-g"])[0] == neff(
            "a", "-O1", "-g", target="trn2"
        )
        sys.modules["neuronxcc"].__version__ = "3"
        assert build("a", ["-O1", "-g"])[0] == neff("a", "-O1", "-g", version="3")
        os.environ["NEURON_CC_FLAGS"] = "--auto-cast=all"
        build("a", ["-O1", "-g"])
        os.environ["NEURON_LIBRARY_PATH"] = machine.write("libneuronpjrt.so")
        build("a", ["-O1", "-g"])

    assert sdk.compiles == 8


def test_the_default_chip_is_in_the_key_and_the_compiling_machine_is_not(sdk):
    with neff_cache():
        assert sdk.trace("a")[0] == neff("a")
        os.environ["NEURON_PLATFORM_TARGET_OVERRIDE"] = "trn2"
        assert sdk.trace("a")[0] == neff("a", target="trn2")
        del os.environ["NEURON_PLATFORM_TARGET_OVERRIDE"]
        os.environ["STAND_IN_CHIP"] = "trn2"
        assert sdk.trace("a")[0] == neff("a", target="trn2")
        assert sdk.jit("a", platform_target="inf2")[0] == neff("a", target="inf2")

    assert sdk.compiles == 3


def test_other_spellings_of_one_compile_hit(sdk):
    with neff_cache():
        sdk.trace("a", ["-O1", "--x=a b", "--logfile=/one/log"])
        sdk.trace("a", "--x='a b'  -O1 --logfile /other/log")
        sdk.trace("a", ["--target", "trn1", "-O1", "--x=a b"], id=7)
        sdk.jit("a", ["-O1", "--x=a b"], id=8, cache_key="other", work_dir="/elsewhere")

    assert sdk.compiles == 1


def test_a_compile_with_inlined_weights_is_never_cached(sdk, cache):
    with neff_cache():
        results = [sdk.trace("a", weights=weights)[0] for weights in ([1], [2], [1])]

    assert results == [neff("a and [1]"), neff("a and [2]"), neff("a and [1]")]
    assert (sdk.compiles, cache.stats().entries) == (3, 0)


def test_what_an_earlier_compile_left_in_the_workdir_is_neither_stored_nor_kept(sdk, tmp_path):
    workdir, elsewhere = tmp_path / "work", tmp_path / "someone-elses.neff"
    elsewhere.write_text("theirs")
    workdir.mkdir()
    (workdir / "graph.neff").symlink_to(elsewhere)

    with neff_cache():
        stubs = [sdk.trace(graph, workdir=workdir)[1] for graph in ["transposed", "plain"] * 2]

    assert stubs == ["stub of transposed", None] * 2
    assert (workdir / "model/graph.hlo").read_text() == "0;plain"
    assert (sdk.compiles, elsewhere.read_text()) == (2, "theirs")


def test_a_neff_in_an_unexpected_place_is_an_error_that_names_the_cause(sdk, machine, cache):
    sdk.load()
    trace = sys.modules["torch_neuronx.xla_impl.trace"]
    trace.hlo_compile = lambda *arguments: machine.write("moved.neff", "code")

    with neff_cache(), pytest.raises(hotstart.UsageError) as raised:
        sdk.trace("a")

    assert re.match(
        r"torch_neuronx 2.8.0 is incompatible .*moved.neff.*graph.neff", str(raised.value)
    )
    assert cache.stats().entries == 0


def test_a_failure_reaches_the_caller_and_is_not_remembered(sdk, build):
    with neff_cache():
        os.environ["STAND_IN_FAILS"] = "1"
        with pytest.raises(CalledProcessError):
            build("a")
        del os.environ["STAND_IN_FAILS"]
        assert build("a")[0] == neff("a")

    assert sdk.compiles == 2


def test_a_damaged_entry_costs_one_compile(sdk, build, tmp_path):
    with neff_cache(tmp_path / "store"):
        build("a")
    (path,) = (tmp_path / "store/hotstart").glob("v1/??/" + "?" * 64)
    path.write_bytes(path.read_bytes().replace(b"a by 2", b"b by 2"))

    for _ in range(2):
        with neff_cache(tmp_path / "store"):
            assert build("a")[0] == neff("a")

    assert sdk.compiles == 2


def test_a_cache_that_cannot_be_written_does_not_fail_the_job(build, machine):
    with neff_cache(machine.write("a-file")):
        assert build("transposed") == (neff("transposed"), "stub of transposed")


def entry_points():
    """The SDK's two functions, under each name that a module has for them."""
    return [
        sys.modules["torch_neuronx.xla_impl.trace"].generate_neff,
        sys.modules["torch_neuronx"].generate_neff,
        sys.modules["model_builder"].generate_neff,
        sys.modules["libneuronxla.neuron_cc_wrapper"].neuron_xla_compile_impl,
        sys.modules["libneuronxla"].neuron_xla_compile_impl,
        sys.modules["model_builder"].compile_file,
    ]


def patched():
    return [hasattr(function, "__wrapped__") for function in entry_points()]


def test_every_module_is_restored_after_an_exception_and_on_each_use(sdk):
    sdk.load()
    originals = entry_points()

    for _ in range(2):
        with pytest.raises(KeyError), neff_cache():  # noqa: PT012
            assert all(patched())
            raise KeyError
        assert entry_points() == originals


def test_modules_that_are_first_imported_inside_the_block_are_routed_and_restored(sdk):
    with neff_cache():
        assert "torch_neuronx" not in sys.modules
        sdk.trace("a"), sdk.trace("a")
        assert all(patched())

    assert not any(patched())
    assert sdk.compiles == 1


def test_the_innermost_block_decides_where_entries_go(sdk, tmp_path):
    with neff_cache(tmp_path / "outer"):
        with neff_cache(tmp_path / "inner"):
            sdk.trace("a")
        sdk.trace("b"), sdk.trace("c")
        with ThreadPoolExecutor() as pool:
            pool.submit(sdk.trace, "b").result()

    stores = [hotstart.Cache(dir=tmp_path / name / "hotstart") for name in ("inner", "outer")]
    assert [store.stats().entries for store in stores] == [1, 2]
    assert sdk.compiles == 3
    assert not any(patched())


def test_blocks_may_end_in_any_order(sdk):
    sdk.load()
    first, second = neff_cache(), neff_cache()
    first.__enter__(), second.__enter__()

    first.__exit__(None, None, None)
    assert all(patched())
    second.__exit__(None, None, None)
    assert not any(patched())


def test_a_block_works_inside_an_installation_which_outlasts_it(sdk, caplog):
    hotstart.install("torch_neuronx", "libneuronxla")
    with neff_cache():
        sdk.trace("a"), sdk.jit("b")
    sdk.trace("a"), sdk.jit("b")
    hotstart.uninstall()

    assert (sdk.compiles, caplog.messages) == (2, [])
    assert not any(patched())


def test_a_release_with_another_signature_is_left_alone_with_one_warning(sdk, caplog):
    sdk.load()
    trace = sys.modules["torch_neuronx.xla_impl.trace"]
    changed = trace.generate_neff = lambda graph, options: None

    with neff_cache():
        assert trace.generate_neff is changed
        sdk.jit("a"), sdk.jit("a", cache_key="other")

    (warning,) = caplog.messages
    assert "does not fit torch_neuronx 2.8.0" in warning
    assert sdk.compiles == 1


def test_an_unknown_chip_means_no_caching(sdk, caplog, cache):
    sdk.load()
    trace = sys.modules["torch_neuronx.xla_impl.trace"]
    compile = trace.hlo_compile
    trace.hlo_compile = lambda source, workdir, flags: compile(source, workdir, "--target=trn1")
    del trace.get_platform_target

    with neff_cache():
        assert sdk.trace("a")[0] == neff("a")

    assert "which chip" in caplog.text
    assert cache.stats().entries == 0


def test_the_stub_is_kept_for_a_later_caller_that_wants_it(sdk):
    with neff_cache():
        assert sdk.jit("transposed", wants_stub=False)[1] is None
        assert sdk.jit("transposed")[1] == "stub of transposed"

    assert sdk.compiles == 1


def test_a_cache_on_s3_stays_in_libneuronxlas_hands(sdk, cache):
    wrapper, places = fake_compile_impl(sdk, b"code", 0)

    with neff_cache("s3://bucket/neffs"):
        wrapper()

    assert (places, cache.stats().entries) == (["s3://bucket/neffs"], 1)


@pytest.mark.parametrize(("content", "status"), [(b"", 0), (b"half", 70)])
def test_an_empty_neff_or_that_of_a_failed_compile_is_not_stored(sdk, cache, content, status):
    wrapper, _ = fake_compile_impl(sdk, content, status)

    with neff_cache():
        assert wrapper() == status

    assert cache.stats().entries == 0


def fake_compile_impl(sdk, content, status):
    """Returns a call of a `neuron_xla_compile_impl` with that outcome, and each `cache_dir`."""
    sdk.load()
    module, places = sys.modules["libneuronxla.neuron_cc_wrapper"], []
    hlo, output = sdk.log.with_name("in.hlo"), sdk.log.with_name("out.neff")
    hlo.write_bytes(b"not a protobuf")

    def compile(input_file, compiler_flags, output, cache_key=None, cache_dir=None):
        places.append(cache_dir)
        output.write_bytes(content)
        return status

    module.neuron_xla_compile_impl = compile
    return lambda: module.neuron_xla_compile_impl(hlo, ["--target=trn1"], output), places


def test_an_eager_compile_has_an_entry_of_its_own(sdk):
    with neff_cache():
        assert sdk.jit("a")[0] == neff("a")
        assert sdk.jit("a", lazy=False)[0] == neff("a", "--eager")


@pytest.mark.parametrize(
    ("variable", "options", "compiles", "in_neurons_cache"),
    [
        ("STAND_IN_UNUSED", {"use_cache": False}, 2, 0),
        ("NEURON_EXTRACT_GRAPHS_ONLY", {}, 0, 1),
        ("HOTSTART_DISABLE", {}, 1, 1),
    ],
)
def test_some_calls_are_left_to_neuron(sdk, cache, variable, options, compiles, in_neurons_cache):
    os.environ[variable] = "1"

    with neff_cache():
        sdk.jit("a", **options), sdk.jit("a", **options)

    assert (sdk.compiles, cache.stats().entries) == (compiles, 0)
    assert len(list(sdk.neuron_cache.glob("*/MODULE_*"))) == in_neurons_cache
