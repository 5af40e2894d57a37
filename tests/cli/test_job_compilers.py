"""The compilers that a job starts are cached, and the job cannot tell."""

import os
import platform
import pty
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

import hotstart

BUILD = Path(hotstart.__file__).parents[2]
ANSWER = '#include "answer.h"\nint main(void) { return ANSWER; }\n'
COMPILE = "gcc -c k.c -o k.o"
NVCC = "nvcc -cubin -arch=sm_90"
# As in CUTLASS, whose macros mention the file's name but are seldom used.
KERNEL = """
#include <assert.h>
#define HERE __FILE__
extern "C" __global__ void k(int* out) { %s; }
"""


class Job:
    def __init__(self, environment, folder):
        self.environment, self.folder = environment, folder
        self.write("k.c", ANSWER)
        self.write("answer.h", "#define ANSWER 42\n")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, *words, **variables):
        done = subprocess.run(
            words,
            env=self.environment | variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        return done.returncode, done.stdout, done.stderr

    def plain(self, script, **variables):
        return self.start("sh", "-c", script, **variables)

    def run(self, script, *, before=(), **variables):
        """What `plain` gives, and then the hits and the compiles of the last line."""
        status, out, err = self.start(
            *before, "hotstart", "run", "--", "sh", "-c", script, **variables
        )
        last = re.fullmatch(r"(.*)hotstart: (\d+) hits?, (\d+) compiles?, [^\n]*\n", err, re.DOTALL)
        assert last, err
        return (status, out, last[1]), (int(last[2]), int(last[3]))

    def counts(self, script, **options):
        outcome, counts = self.run(script, **options)
        assert outcome[0] == 0, outcome
        return counts

    def python(self, code, **variables):
        status, out, err = self.start(sys.executable, "-c", code, **variables)
        assert (status, err) == (0, "")
        return out


@pytest.fixture
def job(environment, tmp_path):
    return Job(environment, tmp_path)


@pytest.mark.parametrize("compiler", ["gcc", "/usr/bin/cc", "clang-19"])
def test_a_compile_and_a_link_hit_until_a_header_changes(job, compiler):
    script = f"rm -f k k.o; {compiler} -c k.c -o k.o && {compiler} k.o -o k && ./k"
    assert job.run(script) == ((42, "", ""), (0, 2))
    assert job.run(script) == ((42, "", ""), (2, 0))
    job.write("answer.h", "#define ANSWER 7\n")
    assert job.run(script) == ((7, "", ""), (0, 2))


def test_gfortran_and_ptxas_hit(job):
    job.write("m.f90", "module m\ninteger :: n = 3\nend module\n")
    job.write("k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }\n")
    script = "gfortran -c m.f90 && ptxas -arch=sm_90 k.ptx -o k.cubin && rm m.mod m.o k.cubin"
    assert [job.counts(script), job.counts(script)] == [(0, 2), (2, 0)]


def test_native_code_and_a_wrapper_script_reach_the_cache(job):
    job.write("jit.c", '#include <stdlib.h>\nint main() { return system("$CC -c k.c") != 0; }')
    wrapper = job.write("bin/gcc", '#!/bin/sh\necho wrapped; exec /usr/bin/gcc "$@"\n')
    wrapper.chmod(0o755)
    assert job.plain("gcc jit.c -o jit")[0] == 0
    for counts in [(0, 1), (1, 0)]:
        assert job.run("./jit", CC=str(wrapper)) == ((0, "wrapped\n", ""), counts)


def test_a_build_in_a_folder_with_a_random_name_hits_with_its_own_depfile(job):
    script = """
        cd "$(mktemp -d -p .)" && cp ../k.c ../answer.h . &&
        gcc -MD -MF "$PWD/k.d" -c "$PWD/k.c" -o "$PWD/k.o" && grep -q "$PWD/answer.h" k.d
    """
    assert [job.counts(script), job.counts(script)] == [(0, 1), (1, 0)]


def test_generated_build_files_name_the_real_compiler_and_work_afterwards(job):
    job.write("CMakeLists.txt", "project(k C)\nadd_executable(k k.c)\n")
    script = "rm -rf out; cmake -Wno-dev -GNinja -B out"
    assert job.plain(script)[0] == 0
    rules = (job.folder / "out/CMakeFiles/rules.ninja").read_text()
    assert job.counts(f"{script} && ninja -C out") == (0, 2)  # None of CMake's probes.
    assert (job.folder / "out/CMakeFiles/rules.ninja").read_text() == rules
    job.write("answer.h", "#define ANSWER 7\n")
    assert job.plain("ninja -C out && out/k")[0] == 7


@pytest.mark.parametrize(
    "script",
    [
        "gcc --version; gcc -v; cc -print-search-dirs; clang-19 --version; nvcc --version",
        "command -v gcc nvcc; echo $PATH $CC $CXX $CUDA_HOME",
        "gcc -E k.c; gcc -M k.c",
        "echo 'int main() { return 3; }' | gcc -x c - -o k && ./k",
        "echo '-o other' > options; gcc k.c @/dev/stdin < options && ./other",
        "cp k.c conftest.c && gcc -c conftest.c",
        "gcc -c missing.c",
        "gcc -c k.c -o .k.$$.o; TMPDIR=$PWD gcc -c $PWD/k.c",
        "bash -c 'exec -a other gcc -c k.c -o k.o'",
        "cp k.c k2.c; as -o k.o /dev/null; cp /bin/cat afl-gcc; ./afl-gcc k.c",
        "ldd /bin/true | cut -d'(' -f1",
    ],
)
def test_what_is_no_compile_is_as_ever_even_under_require_hit(job, script):
    assert job.run(script, HOTSTART_REQUIRE_HIT="1") == (job.plain(script), (0, 0))


def test_require_hit_fails_a_compile_that_misses(job):
    (status, _, err), _ = job.run(COMPILE, HOTSTART_REQUIRE_HIT="1")
    assert (status, "require_hit" in err) == (1, True)
    job.counts(COMPILE)
    assert job.counts(COMPILE, HOTSTART_REQUIRE_HIT="1") == (1, 0)


@pytest.mark.parametrize(
    "source", ["int f() { int unused; }", "int f() { return }", "char* d = __DATE__;"]
)
def test_messages_and_status_are_the_compilers_in_each_locale(job, source):
    job.write("k.c", source)
    script = "gcc -Wall -c k.c -o k.o"
    for language in ["C.UTF-8", "C.UTF-8", "C"]:
        assert job.run(script, LANG=language)[0] == job.plain(script, LANG=language)


def test_a_terminal_gets_the_compilers_colours(job):
    def on_a_terminal(*words):
        near, far = pty.openpty()
        subprocess.run(words, env=job.environment, cwd=job.folder, stderr=far, check=True)
        os.close(far)
        with open(near, "rb", buffering=0) as terminal:
            return terminal.read(4096)

    job.write("k.c", "void f() { int unused; }")
    command = ["gcc", "-Wall", "-c", "k.c"]
    expected = on_a_terminal(*command)
    assert b"\x1b[" in expected
    for _ in range(2):
        assert on_a_terminal("hotstart", "run", "--quiet", "--", *command) == expected


@pytest.mark.parametrize(
    "setting", ["HOTSTART_DIR=/dev/null/x", "HOTSTART_MAX_SIZE=much", "_HOTSTART_PROGRAM=/gone"]
)
def test_a_fault_of_the_cache_does_not_show(job, setting):
    assert job.run(f"{setting} gcc k.c -o k && ./k")[0] == (42, "", "")


def test_it_hits_where_tracing_is_forbidden(job):
    before = [BUILD / "tests/support/no_ptrace"]
    assert [job.counts(COMPILE, before=before) for _ in range(2)] == [(0, 1), (1, 0)]
    job.write("answer.h", "#define ANSWER 7\n")
    assert job.counts(COMPILE, before=before) == (0, 1)


def test_eight_processes_do_one_compile(job):
    script = "for i in 1 2 3 4 5 6 7 8; do (mkdir $i; cp k.c answer.h $i; cd $i; %s) & done; wait"
    assert job.counts(script % COMPILE) == (7, 1)


def test_nothing_is_cached_twice(job):
    assert job.counts(f"ccache {COMPILE}", CCACHE_DIR=str(job.folder / "ccache")) == (0, 0)
    assert job.counts(f"hotstart exec -- {COMPILE}") == (0, 1)
    assert job.start("hotstart", "exec", "--", *COMPILE.split(), HOTSTART_REQUIRE_HIT="1")[0] == 0
    assert job.counts(f"hotstart exec -- sh -c '{COMPILE}'") == (0, 1)


def test_an_adapter_and_an_observed_compile_keep_their_compilers(job):
    job.write(
        "own.py",
        f"""
import subprocess, hotstart
from hotstart.adapters.kit.compiler import own_compilers, preloaded, preprocess

def build():
    subprocess.run("{COMPILE}", shell=True, check=True)
    return {{"mark": b"built"}}

assert preloaded() == []
assert preprocess(["g++"], b"int n;")
with own_compilers():
    build()
hotstart.Cache().get_or_compile(hotstart.Key("k"), build, observe=True)
subprocess.run("gcc -O2 -c k.c -o other.o", shell=True, check=True)
""",
    )
    script = f"{sys.executable} own.py && rm k.o"
    assert job.run(script) == ((0, "", ""), (0, 2))
    assert job.run(script) == ((0, "", ""), (2, 0))


@pytest.mark.parametrize(("off", "compiles"), [("jax", 2), ("jax clang", 1), ("compilers", 0)])
def test_a_setting_switches_off_one_compiler_or_all(job, off, compiles):
    script = f"{COMPILE} && clang-19 -c k.c -o k.o && echo ${{LD_PRELOAD:+preloaded}}"
    outcome = (0, "preloaded\n" if compiles else "\n", "")
    assert job.run(script, HOTSTART_ADAPTERS_OFF=off) == (outcome, (0, compiles))


@pytest.mark.parametrize(
    ("names", "is_cached"), [("", True), ("'compilers'", True), ("'jax'", False)]
)
def test_install_reaches_compilers_and_uninstall_restores_the_users_preload(job, names, is_cached):
    program = f"""
import os, hotstart
before = dict(os.environ)
hotstart.install({names})
hotstart.install({names})
assert os.environ["LD_PRELOAD"].count("hotstart-preload") == {is_cached}
assert os.system("{COMPILE}") == 0
hotstart.uninstall()
assert os.environ == before
"""
    job.python(program, LD_PRELOAD="libm.so.6")
    assert job.counts(COMPILE, LD_PRELOAD="libm.so.6") == ((1, 0) if is_cached else (0, 1))


def test_another_installation_hits(job):
    for part in ("bin", "lib", "share"):
        shutil.copytree(BUILD / part, job.folder / "other" / part)
    job.counts(COMPILE)
    other = f"{job.folder}/other/bin:{job.environment['PATH']}"
    assert job.counts(f"{COMPILE}; echo $LD_PRELOAD | grep -q /other/", PATH=other) == (1, 0)


@pytest.mark.parametrize(
    "build", ["gcc -fsanitize=address", "gcc -fsanitize=address -static-libasan", "gcc -static"]
)
def test_sanitized_and_static_programs_start(job, build):
    job.write("own.c", 'const char* __asan_default_options(void) { return "detect_leaks=0"; }')
    assert job.plain(f"{build} k.c own.c -o k")[0] == 0
    # Programs look there to learn whether they run under a sanitizer.
    script = 'case "${LD_PRELOAD#*/preload}$ASAN_OPTIONS" in *asan*) exit;; esac; ./k'
    assert job.run(script) == ((42, "", ""), (0, 0))


def test_programs_of_other_loaders_start_in_silence(job):
    builds = ["musl-gcc k.c -o k"]
    if platform.machine() == "x86_64":
        job.write("k.s", ".globl _start\n_start: push $42\ncall _exit\n")
        builds.append("gcc -m32 -nostdlib -no-pie k.s /usr/lib32/libc.so.6 -o k")
    for build in builds:
        assert job.plain(build)[0] == 0
        assert job.run("./k") == ((42, "", ""), (0, 0))


def test_the_library_does_not_follow_a_job_to_another_root_or_machine(job):
    shutil.copy("/usr/bin/env", job.folder / "srun")
    script = "LD_PRELOAD=$LD_PRELOAD:libdl.so.2 ./srun printenv LD_PRELOAD"
    assert job.run(script, LD_PRELOAD="libm.so.6")[0] == (0, "libm.so.6:libdl.so.2\n", "")


def in_a_random_folder(job, options, body, parent="scratch"):
    job.write("k.cu", KERNEL % body)
    for name in ("scratch", "lasting"):
        (job.folder / name).mkdir(exist_ok=True)
    script = f"""
        d=$(mktemp -d -p "$PWD/../{parent}") && d=$(realpath $d) && cp ../k.cu $d &&
        {NVCC} {options} $d/k.cu -o $d/k.cubin
    """
    start = "mkdir -p job && cd job && "
    return [job.counts(start + script, TMPDIR=str(job.folder / "scratch")) for _ in range(2)]


@pytest.mark.parametrize("options", ["", "-lineinfo"])
def test_nvcc_hits_in_a_temporary_folder_and_its_steps_are_not_cached(job, options):
    assert in_a_random_folder(job, options, "*out = 1") == [(0, 1), (1, 0)]


@pytest.mark.parametrize(
    ("body", "parent"),
    [("*out = sizeof HERE", "scratch"), ("assert(*out)", "scratch"), ("*out = 1", "lasting")],
)
def test_line_information_is_not_shared_if_code_has_the_name_or_the_folder_lasts(job, body, parent):
    assert in_a_random_folder(job, "-lineinfo", body, parent) == [(0, 1), (0, 1)]


def to_a_random_name(job, compiler, options):
    """As TileLang links. Returns the counts of two runs, each checked against a plain link."""
    job.write("exports", "V1 { global: main; };\n")
    counts = []
    for process in (7, 1234):
        name = f"{process}_{uuid.uuid4()}"
        link = f"{compiler} -shared -fPIC -o {name}.so k.c {options.replace('NAME', name)}"
        script = f"{link} && cksum {name}* && rm {name}*"
        outcome, count = job.run(script)
        assert outcome == job.plain(script)
        assert outcome[0] == 0
        counts.append(count)
    return counts


@pytest.mark.parametrize("compiler", ["g++", "clang-19"])
@pytest.mark.parametrize("options", ["", "-g", "-MMD"])
def test_a_library_with_a_random_name_hits(job, compiler, options):
    assert to_a_random_name(job, compiler, options) == [(0, 1), (1, 0)]


@pytest.mark.parametrize(
    "options",
    ["-Wl,-soname,NAME.so", "-Wl,--version-script=exports", "-g -gsplit-dwarf", "-fprofile-use -w"],
)
def test_a_library_that_depends_on_its_random_name_is_linked_again(job, options):
    assert to_a_random_name(job, "gcc", options) == [(0, 1), (0, 1)]


TWINS = """
for name in a b; do printf '#pragma once\\n1,\\n' > $name.h; done
printf 'int v[] = {\\n#include "a.h"\\n#include "b.h"\\n};' > v.c
touch -d 2020-01-01 a.h; touch -d $YEAR-01-01 b.h
gcc -c v.c && nm -S v.o
"""
MODULE = """
echo 'module m; end module' > m.f90; rm -f m.mod
gfortran -c m.f90; touch -d 2020-01-01 m.mod; gfortran -c m.f90; date -r m.mod +%Y
"""
STALE_HEADER = """
clang-19 -x c-header answer.h -o p.pch; echo 'int u = ANSWER;' > u.c
clang-19 -include-pch p.pch -c u.c; touch -d $YEAR-01-01 answer.h
clang-19 -include-pch p.pch -c u.c 2>/dev/null; echo $?; touch answer.h
"""


@pytest.mark.parametrize(
    "script",
    [
        TWINS,
        TWINS.replace("#pragma once", '_Pragma("once")'),
        TWINS.replace("#pragma once", "").replace("#include", "#import"),
        "echo 1, > one.h" + TWINS.replace("1,", '#include "one.h"'),
        MODULE,
        STALE_HEADER,
        """echo '#include "/dev/stdin"' > i.c; echo "int y$YEAR;" | gcc -c i.c; nm i.o""",
        "rm -f log; clang-19 -c k.c; CC_PRINT_OPTIONS=1 CC_PRINT_OPTIONS_FILE=log "
        "clang-19 -c k.c; ls log",
        "rm -f k.s twin; gcc -S k.c; : > k.s; ln k.s twin; gcc -S k.c; wc -c < twin",
        "rm -f k.s; gcc -S k.c; chmod 600 k.s; gcc -S k.c; stat -c %a k.s",
        "gcc k.c -Wl,--trace > /dev/full; echo $?",
        "gcc k.c -Wl,--trace >&-; echo $?",
        "valgrind -q --tool=none gcc -c k.c; echo $?",
    ],
)
def test_what_a_compiler_does_beyond_its_outputs_content_stays(job, script):
    for year in ("2021", "2020"):
        assert job.run(script, YEAR=year)[0] == job.plain(script, YEAR=year)


def test_twin_headers_hit_where_their_times_are_as_alike(job):
    assert [job.counts(TWINS, YEAR=year) for year in ("2021", "2022", "2020", "2020")] == [
        (0, 1),
        (1, 0),
        (0, 1),
        (1, 0),
    ]


def test_a_compile_with_the_report_of_ptxas_hits(job):
    job.write("k.cu", KERNEL % "*out = 1")
    script = f"{NVCC} -Xptxas -v k.cu"

    assert job.counts(script) == (0, 1)
    assert job.counts(script) == (1, 0)
