"""Its cache has the real one's faults: it trusts `cache_key`, and a killed process's lock stays."""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

import neuronxcc


def neuron_xla_compile_impl(
    input_file,
    compiler_flags,
    output,
    cache_key=None,
    retry_failed_compilation=False,
    lazy=True,
    use_cache=True,
    cache_dir=None,
    platform_target="trn1",
    framework="XLA",
    dump=None,
    work_dir=None,
    create_subdir=True,
    output_wrapped_neff=None,
):
    targets = [flag for flag in compiler_flags if flag.startswith("--target=")]
    flags = targets[-1:] or [f"--target={platform_target}"]
    flags += [flag for flag in compiler_flags if flag not in targets]
    command = flags if lazy else [*flags, "--eager"]
    if not use_cache:
        neuronxcc.run(input_file, output, command)
        return 0

    root = cache_dir or os.environ["NEURON_COMPILE_CACHE_URL"]
    flag_hash = hashlib.md5(json.dumps(flags).encode()).hexdigest()[:8]
    entry = Path(root, f"neuronxcc-{neuronxcc.__version__}", f"MODULE_{cache_key}+{flag_hash}")
    if not (entry / "model.done").exists():
        entry.mkdir(parents=True, exist_ok=True)
        shutil.copy(input_file, entry / "model.hlo_module.pb")
        (entry / "compile_flags.json").write_text(json.dumps(flags))
        if os.environ.get("NEURON_EXTRACT_GRAPHS_ONLY") == "1":
            return 0
        lock = entry / "model.hlo_module.pb.lock"
        lock.touch(exist_ok=False)  # The real one would wait, for ever if its holder is dead.
        try:
            with tempfile.TemporaryDirectory(dir=entry) as scratch:
                neuronxcc.run(input_file, f"{scratch}/model.neff", command)
                shutil.copytree(scratch, entry, dirs_exist_ok=True)
            (entry / "model.done").touch()
        finally:
            lock.unlink()

    shutil.copy(entry / "model.neff", output)
    if output_wrapped_neff and (entry / "wrapped_neff.hlo").exists():
        shutil.copy(entry / "wrapped_neff.hlo", output_wrapped_neff)
    return 0
