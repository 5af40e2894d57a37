"""What each page takes for granted, and what cannot be run here."""

import re
import textwrap
from dataclasses import dataclass, field

from pages import ROOT

# Commands that are passed over, and why. test_mentions.py still checks their words.
LACKING = {
    r"^\./dev |^ninja |/pytest ": "It runs the tests",
    r"^sudo apt-get |^cmake |COMPONENTS orc": "tests/package builds, installs and links",
    r"^pip install ": "It asks an index. tests/python_package installs the package",
    r"^python3 -m venv ": "tests/python_package makes such environments",
    r"hotstart enable": "It changes the Python environment. tests/python_package runs it",
    r"^python total.py": "It needs Numba. tests/frameworks runs that program",
    r"^hf |^kubectl ": "It needs an account",
    r"^redis-server ": "tests/remote/test_manual.py runs it",
    r"-- torchrun ": "tests/frameworks runs it",
    r"-- (nvcc|ptxas) ": "It needs the CUDA toolkit",
    r"completion zsh": "tests/cli runs it in zsh",
}

OWN_TESTS = {
    ("adapters.md", "python"): "tests/manual/test_recipes.py",
    ("adapters.md", "toml"): "tests/manual/test_recipes.py",
    ("ci.md", "yaml"): "tests/manual/test_recipes.py",
    ("container.md", "dockerfile"): "tests/manual/test_recipes.py",
    ("first-hit.md", "console"): "tests/frameworks/test_first_hit.py",
    ("first-hit.md", "python"): "tests/frameworks/test_first_hit.py",
    ("http.md", "nginx"): "tests/remote/test_manual.py",
    ("redis.md", "redis"): "tests/remote/test_manual.py",
    ("s3.md", "ini"): "tests/remote/test_manual.py",
    ("serving.md", "yaml"): "tests/manual/test_recipes.py",
}


@dataclass
class Scene:
    # Each line EXAMPLE stands for one block. The blocks that are left over follow at the end.
    code: str = ""
    # Lines of output, beside those that the page shows.
    prints: tuple[str, ...] = ()
    # Placeholders in the blocks, and what takes their place.
    replace: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    component: str = ""
    # How many entries the example rejects, and so compiles each time that it runs.
    warm_compiles: int = 0

    def __post_init__(self):
        self.code = textwrap.dedent(self.code)

    def edit(self, text):
        for old, new in self.replace.items():
            text = text.replace(old, new)
        return text

    def around(self, blocks):
        rest = map(self.edit, blocks)
        return re.sub(r"(?m)^ *EXAMPLE\n", lambda _: next(rest), self.code) + "".join(rest)


def _file(name):
    return (ROOT / "tests/manual/surroundings" / name).read_text()


_SCRATCH = {"HOTSTART_DIR": "/scratch/kernels"}
_USES_THE_LIBRARY = "#include <hotstart/log.hpp>\nint main() { hotstart::set_log_sink({}); }\n"
_C_EXAMPLE = (ROOT / "examples/c_api.c").read_text()

_PUSH_THEN_RUN = Scene(
    "HOTSTART_DIR=pusher python serve.py\n",
    replace={"hotstart push": "HOTSTART_DIR=pusher hotstart push"},
    prints=("hotstart: 1 hit, 0 compiles, 2.5 s saved",),
)

SCENES = {
    ("README.md", "sh"): Scene(
        "python train.py\n", prints=("hotstart: 1 hit, 0 compiles, 2.5 s saved",)
    ),
    ("building.md", "cmake"): Scene(_USES_THE_LIBRARY),
    ("building.md", "sh"): Scene(f"echo '{_USES_THE_LIBRARY}' >my_jit.cpp\n"),
    ("c.md", "c"): Scene(_file("c.in"), prints=("code of a kernel",)),
    ("c.md", "cmake"): Scene(_C_EXAMPLE),
    ("c.md", "sh"): Scene('echo "$SOURCE" >my_jit.c\n', variables={"SOURCE": _C_EXAMPLE}),
    ("cli.md", "console"): Scene(
        _file("cli.in"), replace={"show 656f": "show $(<key)"}, variables=_SCRATCH
    ),
    ("cli.md", "sh"): Scene("python app.py; mkdir -p /var/lib/prometheus/node-exporter\n"),
    ("cluster.md", "sh"): Scene('srun() { shift; "$@"; }\n'),
    ("cpp.md", "cpp"): Scene(prints=("code of a kernel",)),
    ("directories.md", "console"): Scene(
        """
        echo 'for n in $NAMES; do echo $n >$POCL_CACHE_DIR/$n; done' >simulate.sh
        NAMES=$(echo {1..214}) hotstart run --dir POCL_CACHE_DIR -- sh simulate.sh
        """,
        replace={"./simulate": "sh simulate.sh"},
        variables={"NAMES": "a b c"},
    ),
    ("directories.md", "sh"): Scene(
        "hotstart run --dir CUPY_CACHE_DIR -- sh -c 'echo bad >$CUPY_CACHE_DIR/5f3a.cubin'\n"
    ),
    ("exec.md", "sh"): Scene("echo 'int f() { return 1; }' >k.cpp\n"),
    ("hub.md", "sh"): _PUSH_THEN_RUN,
    ("jit-cache.md", "python"): Scene(
        """
        x = y = stream = graph = object()
        def compile_kernel(*arguments): return object()
        def run_nvcc(path, source, arch): return f"{source} for {arch}".encode()
        def make_executor(graph): return object()
        EXAMPLE
        EXAMPLE
        print(build("code", "sm_90"))
        EXAMPLE
        assert plans.cache_compile(graph) is executor
        EXAMPLE
        softmax(8, "f32"), softmax(8, "f32")
        assert softmax.num_fusions() == 1
        """,
        replace={"/usr/local/cuda/bin/nvcc": "/usr/bin/cc"},
        prints=("b'code for sm_90'",),
    ),
    ("laptop.md", "console"): Scene(_file("cli.in"), variables=_SCRATCH),
    ("memo.md", "cpp"): Scene(_file("memo.in"), prints=("launched", "Size: 1")),
    ("neuron.md", "python"): Scene(
        """
        import os, sys
        sys.path.append(os.environ["STAND_IN"])
        from model_builder import HloArtifacts, HloModuleProto
        hlo_artifacts, workdir = HloArtifacts(HloModuleProto("a")), "compiled"
        EXAMPLE
        from pathlib import Path
        print(Path(neff).read_text(), len(Path("compiles").read_text().split()), sep="\\n")
        """,
        variables={
            "STAND_IN": str(ROOT / "tests/python/neuron_stand_in"),
            "STAND_IN_LOG": "compiles",
            "NEURON_COMPILE_CACHE_URL": "neuron-cache",
        },
        prints=("a by 2.0.1+abc with ['--target=trn2', '-O1']", "1"),
    ),
    ("nothing-hits.md", "console"): Scene(
        "mkdir -p -m 707 $HOTSTART_DIR\n",
        replace={"$ hotstart doctor": "$ ! hotstart doctor"},
        variables=_SCRATCH,
    ),
    ("nvrtc.md", "cpp"): Scene(
        _file("nvrtc.in"), prints=("_Z5scaleIfEvPT_",), component="nvrtc", warm_compiles=1
    ),
    ("oci.md", "sh"): _PUSH_THEN_RUN,
    ("object-store.md", "cpp"): Scene(_file("object-store.in")),
    ("object-store.md", "sh"): Scene(
        "mkdir .proteus; echo 'int x;' | cc -c -x c - -o .proteus/cache-jit-1.o\n",
        prints=("Copied 1",),
    ),
    ("opencl.md", "cpp"): Scene(
        _file("opencl.in"),
        prints=("a kernel",),
        variables={"OCL_ICD_VENDORS": "pocl.icd", "POCL_KERNEL_CACHE": "0"},
        component="opencl",
    ),
    ("orc.md", "cpp"): Scene(_file("orc.in"), prints=("1", "2", "an object"), component="orc"),
    ("own-jit.md", "python"): Scene(
        "EXAMPLE\n" * 4 + "import ctypes; print(ctypes.CDLL(library).answer())\n",
        prints=("42",),
    ),
    ("remotes.md", "cpp"): Scene(_file("remotes.in"), prints=("fetched",)),
    ("security.md", "sh"): Scene(
        replace={"ed25519:d75a...511a": "$(hotstart keygen --json b.key | jq -r .public_key)"}
    ),
    ("shared-library.md", "cpp"): Scene(
        """
        #include <hotstart/jit/shared_library.hpp>
        int main() {
          EXAMPLE
          return answer == 42 ? 0 : 1;
        }
        """
    ),
    ("why.md", "console"): Scene(
        _file("why.in"), variables=_SCRATCH | {"HOTSTART_REMOTE": "redis://cache"}
    ),
}
