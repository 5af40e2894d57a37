"""NFS-Ganesha in this network namespace, and clients that run Debian's kernel under qemu.

A client sees this machine's files, without the right to write, and has the export at /run/home.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import servers

# Where `./dev test nfs` unpacks them.
GUEST = Path(os.environ["TEST_GUEST_FILES"])
MODULES = ["virtio_pci", "virtio_net", "9pnet_virtio", "9p", "nfsv3", "nfsv4"]
END = "the command has ended with "

GANESHA_CONFIG = """
NFS_CORE_PARAM {{ Protocols = 3, 4; MNT_Port = 20048;
                  Enable_NLM = false; Enable_RQUOTA = false; }}
NFSv4 {{ Graceless = true; RecoveryRoot = "{directory}"; Only_Numeric_Owners = true; }}
EXPORT {{ Export_Id = 1; Path = "{directory}/home"; Pseudo = "{directory}/home";
          Access_Type = RW; Squash = No_Root_Squash; SecType = sys; FSAL {{ Name = VFS; }} }}
"""

INIT = """#!/busybox sh
/busybox mkdir -p /bin /sbin /usr/bin /usr/sbin /proc /host
/busybox mount -t proc proc /proc
/busybox --install -s
for module in {modules}; do insmod /$module; done
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose host /host
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t devtmpfs dev /host/dev
mkdir /host/dev/shm
for place in run tmp var/tmp dev/shm; do mount -t tmpfs tmp /host/$place; done
mkdir /host/run/home
stty -echo -onlcr
echo {end}0
# To a file, as in a batch job. On a terminal, a slow wait would print its progress.
while read -r line; do
  chroot /host /bin/sh -c "$line" </host/dev/null >/output 2>&1
  echo {end}$? >/status
  cat /output /status
done
"""


@contextlib.contextmanager
def file_server(directory: Path) -> Iterator[Path]:
    """Yields the exported directory."""
    (directory / "home").mkdir()
    (directory / "ganesha.conf").write_text(GANESHA_CONFIG.format(directory=directory))
    ganesha = ["ganesha.nfsd", "-F", "-f", "ganesha.conf", "-p", "ganesha.pid", "-L", "STDERR"]
    with (
        servers.Process(["rpcbind", "-f"], 111, directory),
        servers.Process(ganesha, 2049, directory),
    ):
        yield directory / "home"


def make_ram_disk(directory: Path) -> Path:
    (modules,) = (GUEST / "lib/modules").iterdir()
    root = directory / "ram disk"
    root.mkdir()
    order: list[str] = []
    for name in MODULES:
        options = ["--dirname", GUEST, "--set-version", modules.name, "--show-depends", name]
        for line in servers.run("modprobe", *options).splitlines():
            if line.startswith("insmod"):
                order.append(Path(shutil.copy(line.split()[1], root)).name)
    shutil.copy(GUEST / "bin/busybox", root)
    (root / "init").write_text(INIT.format(modules=" ".join(dict.fromkeys(order)), end=END))
    (root / "init").chmod(0o755)
    pack = "find . | ./busybox cpio -o -H newc >../initrd"
    subprocess.run(pack, shell=True, cwd=root, check=True, capture_output=True)
    return directory / "initrd"


class Client(contextlib.ExitStack):
    """It runs one command at a time. `result` gives first what it printed as it started."""

    def __init__(self, name: str, ram_disk: Path) -> None:
        super().__init__()
        (kernel,) = (GUEST / "boot").glob("vmlinuz-*")
        files = "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
        command = [
            *["qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "1024", "-no-reboot"],
            *["-nodefaults", "-display", "none", "-serial", "stdio", "-virtfs", files],
            *["-nic", "user,model=virtio-net-pci", "-kernel", kernel, "-initrd", ram_disk],
            *["-append", f"console=ttyS0 loglevel=1 panic=-1 mitigations=off hostname={name}"],
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.qemu = self.enter_context(subprocess.Popen(command, text=True, **pipes))
        self.callback(self.qemu.kill)

    def start(self, script: str) -> None:
        """`script` runs in /run/home, which is its HOME too."""
        variables = {name: os.environ[name] for name in ["PATH", "PYTHONPATH", "HOTSTART_CONFIG"]}
        exports = shlex.join(f"{name}={value}" for name, value in variables.items())
        line = "; ".join([f"export HOME=/run/home {exports}", "cd", *script.strip().splitlines()])
        print(line, file=self.qemu.stdin, flush=True)

    def result(self) -> str:
        """Waits for the script, which must succeed."""
        watchdog, output = threading.Timer(300, self.qemu.kill), ""
        watchdog.start()
        try:
            while END not in output or not output.endswith("\n"):
                line = self.qemu.stdout.readline()
                assert line, f"the client has stopped: {output}"
                output += line
        finally:
            watchdog.cancel()
        output, _, status = output.partition(END)
        assert int(status) == 0, output
        return output

    def run(self, script: str) -> str:
        self.start(script)
        return self.result()

    def mount(self, export: Path, version: str) -> None:
        """With the kernel's usual caching. In qemu's network, 10.0.2.2 is this loopback."""
        options = f"vers={version},proto=tcp,addr=10.0.2.2,"
        options += "mountport=20048,mountproto=tcp,nolock" if version == "3" else "port=2049"
        mount = f"{GUEST}/bin/busybox mount -t nfs -o {options} 10.0.2.2:{export} /run/home"
        self.run(f"cd /; umount -ql /run/home; {mount}")
