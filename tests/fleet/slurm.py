"""A Slurm cluster. Each node has its own name, network, process ids and /tmp."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from network import HOME_ADDRESS, Network

CONFIG = """
ClusterName=test
SlurmctldHost=control({control})
SlurmUser=root
AuthInfo=socket={state}/munge.socket
StateSaveLocation={state}
SlurmctldPidFile={state}/control.pid
SlurmdPidFile={state}/%n.pid
SlurmdSpoolDir={state}/%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Cluster(contextlib.ExitStack):
    """`root` must not be below /tmp, and every user must be able to enter it."""

    def __init__(self, root: Path, nodes: int, cores: int) -> None:
        super().__init__()
        self.state = root / "slurm"
        self.state.mkdir(mode=0o755)
        config = self.state / "slurm.conf"
        self.environment = {**os.environ, "SLURM_CONF": str(config)}
        with contextlib.ExitStack() as starting:
            starting.push(self)
            self.nodes = self.enter_context(Network(nodes)).nodes
            rows = [f"NodeName={n.name} NodeAddr={n.address} CPUs={cores}\n" for n in self.nodes]
            config.write_text(CONFIG.format(control=HOME_ADDRESS, state=self.state) + "".join(rows))
            self._start_daemons()
            starting.pop_all()

    def _start_daemons(self) -> None:
        key = self.state / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        files = " ".join(f"--{n}-file={self.state}/munge.{n}" for n in ["key", "pid", "seed"])
        self._start("munge", [], f"munged --foreground {files} --socket={self.state}/munge.socket")
        self._await((self.state / "munge.socket").exists)
        self._start("control", [], "slurmctld -D")
        for node in self.nodes:
            (self.state / node.name).mkdir()
            self.tmp_of(node.name).mkdir()
            own_tmp = f"mount --bind {self.tmp_of(node.name)} /tmp"
            self._start(node.name, node.entrance, f"{own_tmp} && slurmd -D -N {node.name}")
        idle = ["sinfo", "--noheader", "--Node", "--responding", "--states=idle"]
        self._await(lambda: len(self.run(*idle).stdout.splitlines()) == len(self.nodes))

    def _start(self, name: str, entrance: list[str], script: str) -> None:
        command = [*entrance, "unshare", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with (self.state / f"{name}.out").open("w") as log:
            daemon = subprocess.Popen(
                [*command, "sh", "-c", f"hostname {name} && {script}"],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.callback(daemon.wait)
        self.callback(daemon.kill)

    def _await(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            if time.monotonic() > deadline:
                logs = [log.read_text() for log in self.state.glob("*.out")]
                raise RuntimeError("Slurm did not start:\n" + "\n".join(logs))
            time.sleep(0.2)

    def tmp_of(self, node: str) -> Path:
        return self.state / f"{node}.tmp"

    def run(self, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = self.environment | variables
        return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=300)
