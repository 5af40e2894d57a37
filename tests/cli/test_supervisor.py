"""To whoever supervises it, `hotstart run` or `exec` behaves as the job itself would."""

import json
import os
import pty
import resource
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

# Reports over a socket each signal that it gets. Real-time signals queue, so none hides a second.
JOB = """
import os, signal, socket, sys
line = socket.socket(socket.AF_UNIX)
line.connect("line")
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals() - {signal.SIGTSTP})
exec(sys.argv[1])
line.sendall(b"%d\\n" % os.getpid())
while True:
    number = signal.sigwaitinfo(signal.valid_signals() - {signal.SIGTSTP}).si_signo
    line.sendall(b"%d\\n" % number)
"""
MARK = signal.SIGRTMAX
UNCATCHABLE = {signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP}


def await_true(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def children_of(pid):
    def parent(process):
        try:
            return int((process / "stat").read_text().rpartition(")")[2].split()[1])
        except (FileNotFoundError, ProcessLookupError):
            return None

    return [int(each.name) for each in Path("/proc").glob("[0-9]*") if parent(each) == pid]


class Job:
    def __init__(self, wrapper, line):
        self.wrapper = wrapper
        self.reports = line.makefile()
        self.pid = self.next_report()

    def next_report(self):
        return int(self.reports.readline())

    def remaining_signals(self):
        """All that arrive before one which is now sent to the wrapper."""
        self.wrapper.send_signal(MARK)
        return list(iter(self.next_report, MARK))


@pytest.fixture(params=[["run", "--quiet"], ["exec"]], ids=["run", "exec"])
def wrapper(request):
    return ["hotstart", *request.param, "--"]


@pytest.fixture
def start(wrapper, environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.py").write_text(JOB)
    jobs = []
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("line")
        server.listen()
        server.settimeout(120)

        def start(setup="", prefix=(), **options):
            options = {"stdin": subprocess.DEVNULL, **(options or {"process_group": 0})}
            words = [*prefix, *wrapper, sys.executable, "job.py", setup]
            process = subprocess.Popen(
                ["env", "--default-signal", *words], env=environment, **options
            )
            with server.accept()[0] as line:
                line.settimeout(120)
                jobs.append(Job(process, line))
            return jobs[-1]

        yield start
    for job in jobs:
        with job.wrapper, job.reports:
            job.wrapper.kill()


@pytest.fixture
def shell(environment, tmp_path):
    def run(script, *words, **options):
        return subprocess.run(
            ["bash", "-c", script, "bash", *words],
            env=environment,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )

    return run


@pytest.mark.parametrize("leader", [{"process_group": 0}, {"start_new_session": True}])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_arrives_once(start, send, leader):
    job = start(**leader)

    for number in sorted(signal.valid_signals() - UNCATCHABLE - {MARK}):
        send(job.wrapper.pid, number)
        assert (job.next_report(), job.remaining_signals()) == (number, [])


def test_queued_signals_to_the_group_and_to_the_process_all_arrive(start):
    job = start()

    for _ in range(20):
        os.killpg(job.wrapper.pid, signal.SIGRTMIN)
        os.kill(job.wrapper.pid, signal.SIGRTMIN)

    assert job.remaining_signals() == [signal.SIGRTMIN] * 40


def test_a_signal_to_each_process_arrives_once(start):
    job = start()

    for pid in [*children_of(job.wrapper.pid), job.wrapper.pid]:
        os.kill(pid, signal.SIGRTMIN)

    assert job.remaining_signals() == [signal.SIGRTMIN]


def test_a_job_with_a_group_of_its_own_still_gets_the_groups_signals(start):
    job = start("os.setpgid(0, 0)")

    os.killpg(job.wrapper.pid, signal.SIGTERM)

    assert (job.next_report(), job.remaining_signals()) == (signal.SIGTERM, [])


def test_ctrl_c_arrives_once_and_so_does_a_hangup(start):
    keyboard, terminal = pty.openpty()
    job = start(prefix=["setsid", "--ctty"], stdin=terminal)
    os.close(terminal)

    os.write(keyboard, b"\x03")
    assert (job.next_report(), job.remaining_signals()) == (signal.SIGINT, [])
    os.close(keyboard)
    assert job.next_report() == signal.SIGHUP
    assert signal.SIGHUP not in job.remaining_signals()


# The kernel forgets that a process is to die with its parent when it changes its user.
@pytest.mark.parametrize("setup", ["", "import ctypes; ctypes.CDLL(None).prctl(1, 0)"])
def test_sigkill_ends_the_job_and_all_else_that_hotstart_started(start, setup):
    job = start(setup)
    children = children_of(job.wrapper.pid)

    job.wrapper.kill()

    assert job.pid in children
    await_true(lambda: all(state_of(child) == "Z" for child in children))


@pytest.mark.parametrize("resume", [os.kill, os.killpg])
@pytest.mark.parametrize("stop", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGTSTP])
def test_both_stop_and_both_continue(start, number, stop, resume):
    job = start()

    stop(job.wrapper.pid, number)
    assert os.waitid(os.P_PID, job.wrapper.pid, os.WSTOPPED).si_status == number
    await_true(lambda: state_of(job.pid) == "T")
    resume(job.wrapper.pid, signal.SIGCONT)

    assert job.next_report() == signal.SIGCONT
    assert set(job.remaining_signals()) <= {signal.SIGCONT}


def test_a_job_that_is_stopped_and_continued_by_its_own_id_takes_hotstart_along(start):
    job = start()

    os.kill(job.pid, signal.SIGSTOP)
    assert os.waitid(os.P_PID, job.wrapper.pid, os.WSTOPPED).si_status == signal.SIGSTOP
    os.kill(job.pid, signal.SIGCONT)

    assert job.remaining_signals() == [signal.SIGCONT]


def test_signals_still_arrive_after_the_listener_is_killed(start):
    job = start()
    # exec's tracer leaves once the job has used a socket.
    await_true(lambda: len(children_of(job.wrapper.pid)) == 2)
    (listener,) = set(children_of(job.wrapper.pid)) - {job.pid}
    assert "hotstart" not in Path(f"/proc/{listener}/comm").read_text()
    assert Path(f"/proc/{listener}/cmdline").read_text().startswith(f"(listener) {sys.executable}")

    os.kill(listener, signal.SIGKILL)
    job.wrapper.terminate()

    assert (job.next_report(), job.remaining_signals()) == (signal.SIGTERM, [])


def test_a_signal_to_its_parent_reaches_the_supervisor(shell, wrapper):
    script = 'trap "echo ready" USR1; "$@" sh -c \'kill -USR1 $PPID\' 2>/dev/null; echo $?'

    assert shell(script, *wrapper).stdout == "ready\n0\n"


def test_the_job_starts_with_the_masks_and_limits_of_hotstart(shell, wrapper):
    script = """
        ulimit -S -n 100 -c 7 -t 1000; umask 027
        env --block-signal=USR1,TERM --ignore-signal=HUP,CHLD,PIPE "$@" \
            grep -hE '^(SigBlk|SigIgn|Umask|Max)' /proc/self/status /proc/self/limits
    """

    assert shell(script, *wrapper).stdout == shell(script).stdout != ""


def test_a_script_without_a_first_line_runs_as_in_a_shell(shell, wrapper):
    done = shell('echo "exit 5" > script; chmod +x script; "$@" ./script', *wrapper)

    assert done.returncode == 5


def test_as_pid_1_it_reaps_fifty_orphans(shell, wrapper):
    job = """
        for i in $(seq 50); do (true & echo $! >> orphans); done
        for pid in $(cat orphans); do while [ -e /proc/$pid ]; do sleep 0.01; done; done
        echo $PPID $(wc -l < orphans); exit 3
    """
    script = 'exec unshare --map-root-user --pid --mount-proc --kill-child "$@"'

    done = shell(script, *wrapper, "sh", "-c", job)

    assert (done.stdout, done.returncode) == ("1 50\n", 3), done.stderr


def test_what_the_job_closes_is_closed(environment):
    read_end, write_end = os.pipe()
    words = ["hotstart", "run", "--label", "job", "--", "bash", "-c"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [write_end]}
    with subprocess.Popen(
        [*words, f"exec >&- {write_end}>&-; read"], env=environment, **pipes
    ) as job:
        os.close(write_end)
        with open(read_end, "rb") as ready:
            assert (ready.read(), job.stdout.read(), job.poll()) == (b"", b"", None)


@pytest.mark.parametrize("stream", [1, 2])
def test_what_a_job_leaves_behind_can_still_print(shell, wrapper, stream):
    script = 'mkfifo go; for _ in 1 2; do { "$@"; echo > go; } 2>&1 | grep -v ^hotstart:; done'
    job = f"(read _ < go; echo late >&{stream}) & echo early"

    assert shell(script, *wrapper, "sh", "-c", job).stdout == "early\nlate\n" * 2


def test_a_stream_that_is_closed_stays_so_and_no_file_takes_its_place(shell, tmp_path):
    job = "! test -e /proc/$$/fd/0 -o -e /proc/$$/fd/2"

    done = shell('hotstart run --trace run.json -- sh -c "$1" <&- 2>&-', job)
    assert done.returncode == 0
    for closed in ("2>&-", ">&- 2>&-", "<&- >&- 2>&-"):
        assert shell(f"hotstart run --trace run.json -- true {closed}").returncode == 0
        assert json.loads((tmp_path / "run.json").read_text())["traceEvents"] == []


@pytest.mark.parametrize(
    ("command", "runs"),
    [("cc -c a.c -o out", 1), ("cc a.c -o out", 1), ("sh -c 'cat a.c > out'", 3)],
)
def test_an_output_gets_the_mode_that_this_umask_gives(shell, cli, tmp_path, command, runs):
    (tmp_path / "a.c").write_text("int main(void) { return 0; }\n")
    script = f"""
        for mask in 077 022 002 077; do
            umask $mask; "$@" {command}; stat -c %a out; rm out
        done
    """

    assert shell(script, "hotstart", "exec", "--output", "out", "--").stdout == shell(script).stdout
    assert json.loads(cli("stats", "--json").stdout)["compiles"] == runs


def test_systemds_variables_name_the_job(shell, wrapper):
    done = shell("LISTEN_PID=$$ exec \"$@\" sh -c 'echo $((LISTEN_PID - $$))'", *wrapper)

    assert done.stdout == "0\n"


def test_with_hardly_a_descriptor_to_spare_the_job_still_runs(shell, wrapper):
    for limit in range(5, 16):
        done = shell(f'ulimit -n {limit}; "$@" sh -c "echo ran; exit 4"', *wrapper)
        assert (done.stdout, done.returncode) == ("ran\n", 4), (limit, done.stderr)


def test_under_disable_the_job_is_the_very_process_with_the_same_environment(shell, wrapper):
    script = "echo $$; HOTSTART_DISABLE=1 exec \"$@\" sh -c 'echo $$; env -u _; exit 6'"

    bare, wrapped = shell(script), shell(script, *[word for word in wrapper if word != "--quiet"])

    outer, inner, variables = wrapped.stdout.split("\n", 2)
    assert (outer, variables) == (inner, bare.stdout.split("\n", 2)[2])
    assert (wrapped.returncode, wrapped.stderr) == (6, "")


def limit_files(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("size", [0, 100, 10 << 20])
def test_no_file_of_run_trips_a_limit_on_file_sizes(shell, size):
    program = """if True:
        import hotstart, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        key = hotstart.Key("large", source=hotstart.File(hotstart.__file__))
        print(len(hotstart.Cache().get_or_compile(key, lambda: {"out": bytes(11 << 20)})["out"]))
    """
    script = 'hotstart run --label job --dir TOOL --trace run.json -- "$@"'

    done = shell(script, sys.executable, "-Bc", program, **limit_files(size))

    assert (done.returncode, done.stdout) == (0, f"{11 << 20}\n"), done.stderr
    assert ("1 compile" in done.stderr) == (size > 0)


def test_outputs_that_fit_a_limit_only_one_by_one_are_still_made(shell, tmp_path):
    script = 'hotstart exec --output a --output b -- sh -c "$1"'
    job = "head -c 700000 /dev/zero > a; head -c 700000 /dev/zero > b"

    done = shell(script, job, **limit_files(1 << 20))

    assert done.returncode == 0, done.stderr
    assert [(tmp_path / name).stat().st_size for name in "ab"] == [700_000] * 2


def test_a_job_that_trips_the_limit_itself_dies_of_it(shell, wrapper):
    script = 'ulimit -c 0; exec "$@" sh -c "exec head -c 2000000 /dev/zero > out"'

    assert shell(script, *wrapper, **limit_files(1 << 20)).returncode == -signal.SIGXFSZ
