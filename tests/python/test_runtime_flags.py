"""`merge_flags`, and what the fingerprint makes of flags and variables."""

import os
import random
import shlex

import pytest
from fake_machine import machine as machine

import hotstart
from hotstart.runtime import fingerprint, merge_flags
from hotstart.runtime._flags import split_flags


@pytest.mark.parametrize(
    ("text", "merged"),
    [
        ("", "--fast=1"),
        ("  --a=1\t--b ", "  --a=1\t--b --fast=1"),
        ("--fast_math=0 --very_fast", "--fast_math=0 --very_fast --fast=1"),
        ("--fas", "--fas --fast=1"),
        ("--mode=fast", "--mode=fast --fast=1"),
        ("--nofast=3", "--nofast=3 --fast=1"),
        ("--a='x  --fast=0'", "--a='x  --fast=0' --fast=1"),
        (r'--a="x\" --fast"', r'--a="x\" --fast" --fast=1'),
        ("--a=it's", "--a=it's --fast=1"),
    ],
)
def test_a_default_is_appended_to_the_text_as_it_is(text, merged):
    assert merge_flags(text, {"fast": 1}) == merged


@pytest.mark.parametrize(
    "text",
    [
        *["--fast=0", "--fast", "-fast", "fast", "fast=0", "--fast=", "--nofast", "'--fast=0'"],
        *["--a\n--fast=0", "--a=it's --fast --b=it's", r"--a='x\' --fast"],
    ],
)
def test_a_flag_counts_as_set_however_it_is_spelled(text):
    assert merge_flags(text, {"--fast": 1}) == text


def test_defaults_keep_their_order_and_the_first_of_a_name_wins():
    defaults = [("b", True), ("a", False), ("b", 2), ("c", 0.5), ("d", "x y")]

    assert merge_flags("", defaults) == '--b=true --a=false --c=0.5 --d="x y"'


def test_any_value_reads_back_and_merging_twice_adds_nothing():
    seeded = random.Random(1)
    for _ in range(300):
        defaults = {name: "".join(seeded.choices("a -='\"\\\n", k=4)) for name in ("a", "b")}
        merged = merge_flags("--own='1 2'", defaults)
        words = ["--own=1 2", *(f"--{name}={value}" for name, value in defaults.items())]
        assert split_flags(merged) == shlex.split(merged) == words
        assert merge_flags(merged, defaults) == merged


@pytest.mark.parametrize(
    ("text", "defaults", "error", "cause"),
    [
        ("--a='x", {"b": 1}, hotstart.UsageError, "--a='x.* never closed"),
        ("", {"a b": 1}, hotstart.UsageError, "'a b' is not the name"),
        ("", {"a=1": 1}, hotstart.UsageError, "is not the name"),
        ("", {"a": None}, TypeError, "default of a .* not NoneType"),
        (None, {}, TypeError, "not NoneType"),
    ],
)
def test_bad_input_names_its_cause(text, defaults, error, cause):
    with pytest.raises(error, match=cause):
        merge_flags(text, defaults)


def key_with(device, **variables):
    os.environ.update(variables)
    key = hotstart.Key("runtime", **fingerprint(device))
    for name in variables:
        del os.environ[name]
    return key


@pytest.mark.parametrize(
    ("device", "variable", "one", "other"),
    [
        ("CPU", "XLA_FLAGS", "--a=1 --b='2'", " --b=2  --a=1"),
        ("CPU", "XLA_FLAGS", "--a --xla_dump_to=/x --xla_gpu_dump_llvmir", "--a"),
        ("CPU", "LIBTPU_INIT_ARGS", "--a", "--b"),
        ("CPU", "XLA_PERSISTENT_CACHE_PATH", "/x", "/y"),
        ("CPU", "XLA_SAVE_TENSORS_FILE", "/x", "/y"),
        ("CPU", "XLA_FNTRACKER_FILE", "/x", "/y"),
        ("TPU", "LIBTPU_INIT_ARGS", "--a=1 --log_dir=/x --b=2", "--b=2 --a=1"),
        ("NEURON", "NEURON_CC_FLAGS", "--cast all -O1 --n -1", "--n -1 -O1 --cast all"),
        ("NEURON", "NEURON_CC_FLAGS", "--logfile /x -O1 --dump=/y --cache_dir '/a b'", "-O1"),
        ("NEURON", "NEURON_CC_FLAGS", "--verbose -O1", "-O1"),
        ("NEURON", "NEURON_CC_FLAGS", "--x --a-options='--b --c'", "--a-options='--b --c' --x"),
        ("NEURON", "NEURON_RT_VISIBLE_CORES", "0", "1"),
        ("NEURON", "NEURON_PJRT_PROCESS_INDEX", "0", "1"),
        ("NEURON", "NEURON_RT_LOG_LEVEL", "INFO", "ERROR"),
        ("TPU", "TPU_WORKER_ID", "0", "1"),
        ("CUDA", "TF_VAR_password", "one", "other"),
    ],
)
def test_the_fingerprint_ignores_what_leaves_the_code_alone(device, variable, one, other):
    assert key_with(device, **{variable: one}) == key_with(device, **{variable: other})


@pytest.mark.parametrize(
    ("device", "variable", "one", "other"),
    [
        ("CPU", "XLA_FLAGS", "--a=1", "--a=2"),
        ("CPU", "XLA_FLAGS", "--a=1 --a=2", "--a=2 --a=1"),
        ("CPU", "XLA_FLAGS", "--a='1 --b=2'", "--a=1 --b=2"),
        ("CPU", "XLA_FLAGS", "--a='1", "--a='2"),
        ("CPU", "XLA_FLAGS", "--a=\udcff", "--a=\udcfe"),
        ("CPU", "XLA_USE_BF16", "0", "1"),
        ("CPU", "XLA_NOT_YET_INVENTED", "0", "1"),
        (None, "PJRT_DEVICE", "CPU", "CUDA"),
        ("TPU", "LIBTPU_INIT_ARGS", "--a --noa", "--noa --a"),
        ("TPU", "LIBTPU_INIT_ARGS", "--flagfile=f --a", "--a --flagfile=f"),
        ("TPU", "TPU_MEGACORE", "megacore_dense", "legacy"),
        ("NEURON", "NEURON_CC_FLAGS", "-O1 -O2", "-O2 -O1"),
        ("NEURON", "NEURON_CC_FLAGS", "-O1 --optlevel=2", "--optlevel=2 -O1"),
        ("NEURON", "NEURON_CC_FLAGS", "--enable-a --disable-a", "--disable-a --enable-a"),
        ("NEURON", "NEURON_CC_FLAGS", "--a 1 --b 2", "--a 2 --b 1"),
        ("NEURON", "NEURON_CC_FLAGS", "--a '--x=1 y' --b '--z=1 y'", "--a '--z=1 y' --b '--x=1 y'"),
        ("NEURON", "NEURON_CC_FLAGS", "--a '--dump=/x --y'", "--a '--dump=/x --z'"),
        ("NEURON", "NEURON_PLATFORM_TARGET_OVERRIDE", "trn1", "trn2"),
        ("NEURON", "NEURON_LOGICAL_NC_CONFIG", "1", "2"),
        ("NEURON", "NEURON_NOT_YET_INVENTED", "0", "1"),
        ("TPU", "TPU_NOT_YET_INVENTED", "0", "1"),
        ("CUDA", "TF_CUDNN_DETERMINISTIC", "0", "1"),
        ("CUDA", "NVIDIA_TF32_OVERRIDE", "0", "1"),
        ("CPU", "DISABLE_NUMERIC_CC_TOKEN", "0", "1"),
    ],
)
def test_the_fingerprint_covers_what_can_change_the_code(device, variable, one, other):
    assert key_with(device, **{variable: one}) != key_with(device, **{variable: other})


@pytest.mark.parametrize(
    ("device", "variable", "spelling"),
    [
        ("CPU", "XLA_FLAGS", "{}"),
        ("CPU", "XLA_FLAGS", "--xla_gpu_load_autotune_results_from={}"),
        ("CPU", "PJRT_LIBRARY_PATH", "{}"),
        ("CPU", "XLA_SOME_FILE", "{}"),
        ("TPU", "TPU_LIBRARY_PATH", "{}"),
        ("NEURON", "NEURON_LIBRARY_PATH", "{}"),
    ],
)
def test_a_file_counts_by_its_content_and_not_its_path(machine, device, variable, spelling):
    files = [
        machine.write(name, text) for name, text in {"a": "--x", "b": "--x", "c": "--y"}.items()
    ]

    one, moved, changed = (key_with(device, **{variable: spelling.format(f)}) for f in files)

    assert one == moved != changed


def test_the_fingerprint_covers_the_chip_and_the_neuron_compiler(machine):
    machine.add_tpu("0x0063")
    machine.write("sys/devices/virtual/dmi/id/product_name", "trn2.48xlarge\n")
    machine.install("neuronx-cc", version="2.1")

    assert fingerprint("tpu")["chip"] == "v5e"
    assert fingerprint("NEURON") == {
        "device": "NEURON",
        "chip": "trn2",
        "flags": {},
        "variables": {},
        "libraries": {"neuronx-cc": "2.1"},
    }


def test_the_files_in_a_directory_that_a_flag_names_count(machine):
    flag = f"--xla_gpu_pgle_profile_file_or_directory_path={machine.root}/profiles"
    machine.write("profiles/step.pb", "fast")
    before = key_with("CUDA", XLA_FLAGS=flag)
    machine.write("profiles/step.pb", "slower")

    assert key_with("CUDA", XLA_FLAGS=flag) != before


def test_the_neuron_compiler_on_path_counts_if_it_is_another(machine):
    machine.install("neuronx-cc", version="2.1")

    def libraries(version):
        os.chmod(machine.write(f"{version}/bin/neuronx-cc", "script"), 0o755)
        about = f"{version}/lib/python3.11/site-packages/neuronx_cc-{version}.dist-info/METADATA"
        machine.write(about, f"Name: neuronx-cc\nVersion: {version}\n")
        os.environ["PATH"] = str(machine.root / version / "bin")
        return fingerprint("NEURON")["libraries"]

    assert libraries("2.1") == {"neuronx-cc": "2.1"}
    assert libraries("2.2") == {"neuronx-cc": "2.1", "neuronx-cc on PATH": "2.2"}
