"""The recipes for Slurm, through sbatch and srun on four nodes."""

import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest
from recipes import for_a_large_job, script_with
from reports import JOB, Report, compiled_by, reports_in
from slurm import Cluster

KERNELS = list(range(8))
BATCH = script_with("srun")
LARGE_BATCH = BATCH.replace("srun", for_a_large_job() + "srun")


@pytest.fixture(scope="module")
def cluster() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(dir="/run") as root:
        Path(root).chmod(0o755)
        with Cluster(Path(root), nodes=4, cores=8) as cluster:
            yield cluster


@pytest.fixture
def home(cluster: Cluster) -> Path:
    home = Path(tempfile.mkdtemp(dir=cluster.state.parent))
    shutil.copy(JOB, home / "train.py")
    wipe_nodes(cluster)
    return home


def wipe_nodes(cluster: Cluster) -> None:
    for node in cluster.nodes:
        for directory in cluster.tmp_of(node.name).iterdir():
            shutil.rmtree(directory)


def submit(cluster: Cluster, home: Path, script: str, *options: str) -> str:
    (home / "job.sh").write_text(script)
    files = [f"--chdir={home}", "--output=out", "--error=err", str(home / "job.sh")]
    done = cluster.run("sbatch", "--parsable", *options, *files, HOME=str(home))
    assert done.returncode == 0, done.stderr + (home / "err").read_text()
    return done.stdout.strip()


def run(cluster: Cluster, home: Path, script: str) -> list[Report]:
    submit(cluster, home, script, "--wait")
    assert (home / "err").read_text() == ""
    reports = reports_in((home / "out").read_text())
    assert Counter(each["host"] for each in reports) == {node.name: 8 for node in cluster.nodes}
    return reports


def test_with_a_shared_home_one_task_compiles_each_kernel(cluster: Cluster, home: Path) -> None:
    assert compiled_by(run(cluster, home, BATCH)) == KERNELS
    assert compiled_by(run(cluster, home, BATCH)) == []


def test_in_a_large_job_each_node_keeps_a_copy(cluster: Cluster, home: Path) -> None:
    assert compiled_by(run(cluster, home, LARGE_BATCH)) == KERNELS
    wipe_nodes(cluster)
    assert compiled_by(run(cluster, home, LARGE_BATCH)) == []
    shutil.rmtree(home / "hotstart")
    assert compiled_by(run(cluster, home, LARGE_BATCH)) == []


@pytest.mark.parametrize("script", [BATCH, LARGE_BATCH], ids=["home", "large"])
def test_a_job_that_is_cancelled_in_a_compile_does_not_stop_the_next(
    cluster: Cluster, home: Path, script: str
) -> None:
    job = submit(cluster, home, script.replace("train.py", "train.py --seconds=3600"))
    deadline, out = time.monotonic() + 120, home / "out"
    while not out.exists() or "compiling" not in out.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert cluster.run("scancel", job).returncode == 0
    submit(cluster, home, script, "--wait")
    reports = reports_in(out.read_text())
    assert (len(reports), compiled_by(reports)) == (32, KERNELS)


def test_the_doctor_finds_no_fault_on_any_node(cluster: Cluster, home: Path) -> None:
    doctor = LARGE_BATCH.replace("run --quiet -- python train.py", "doctor").replace("=8", "=1")
    submit(cluster, home, doctor, "--wait")
    assert len(re.findall(r"\b0 failures", (home / "out").read_text())) == 4
