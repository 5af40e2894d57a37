"""`hotstart run`, and the start-up hook by which it reaches Python."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from toy_framework import Site

import hotstart

NOTHING = "hotstart: 0 hits, 0 compiles, 0 s saved; no Python attached (see hotstart doctor)\n"


@pytest.fixture(scope="module")
def cli():
    build_tree = Path(hotstart.__file__).parents[2] / "bin"
    found = shutil.which("hotstart", path=os.pathsep.join([str(build_tree), *os.get_exec_path()]))
    assert found
    return found


@pytest.fixture
def run(cli):
    return (cli, "run", "--")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def capture(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def test_a_program_that_never_mentions_hotstart_is_cached(site, run):
    program = "import toy; print(toy.compile('a'))"

    cold, warm = site.run(program, prefix=run), site.run(program, prefix=run)

    assert cold.stdout == warm.stdout == "cached A\n"
    assert cold.stderr == "hotstart: 0 hits, 1 compile, 0 s saved\n"
    assert warm.stderr == "hotstart: 1 hit, 0 compiles, 1.5 s saved\n"


def test_quiet_drops_the_last_line(site, cli):
    done = site.run("import toy; print(toy.compile('a'))", prefix=(cli, "run", "--quiet", "--"))

    assert (done.stdout, done.stderr) == ("cached A\n", "")


def test_a_label_leaves_out_the_probes_that_only_this_machine_can_use(site, cli):
    program = """
        import hotstart
        from hotstart.adapters.kit.probes import remember

        hotstart.Cache().put(hotstart.Key("kernel"), {"code": b"code"})
        for _ in range(2):
            remember(hotstart.Cache(), "probe", [], lambda: b"answer")
    """

    done = site.run(program, prefix=(cli, "run", "--label", "job", "--"))

    assert "1 hit," in done.stderr
    rows = bytes(hotstart.Cache().get(hotstart.Key("hotstart.label", label="job"))["keys"])
    assert len(rows) == 40
    assert hotstart.Key("kernel").digest in rows


def test_the_last_line_counts_processes_that_end_without_exit_hooks(site, run):
    program = """
        import os, subprocess, sys, toy

        toy.compile("a")
        if os.fork() == 0:
            toy.compile("a"), toy.compile("b")
            os._exit(0)
        os.wait()
        killed = "import os, toy; toy.compile('b'); toy.compile('c'); os.kill(os.getpid(), 9)"
        subprocess.run([sys.executable, "-c", killed])
    """

    assert site.run(program, prefix=run).stderr == "hotstart: 2 hits, 3 compiles, 3.0 s saved\n"


def test_the_last_line_leaves_out_another_run_on_the_same_store(site, run):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*run, "sh", "-c", "echo; cat"], text=True, **options) as idle:
        idle.stdout.readline()
        assert "1 compile" in site.run("import toy; toy.compile('a')", prefix=run).stderr
        assert idle.communicate("typed") == ("typed", NOTHING)


def test_a_run_inside_a_run_counts_in_both(site, run):
    done = site.run("import toy; print(toy.compile('a'))", prefix=run + run)

    assert done.stdout == "cached A\n"
    assert done.stderr == "hotstart: 0 hits, 1 compile, 0 s saved\n" * 2


def test_a_process_that_outlives_its_run_writes_to_no_other_file(site):
    bystander = site.write("bystander", "\0" * 24)

    site.run(
        "import hotstart, toy; hotstart.install(); toy.compile('a')",
        _HOTSTART_RUN=f"{bystander} 1:1",
    )

    assert bystander.read_bytes() == bytes(24)


def test_arguments_and_the_exit_status_pass_unchanged(run):
    done = capture(*run, "sh", "-c", 'printf "[%s]" "$@"; exit 7', "sh", "--quiet", "", "a b", "--")

    assert (done.returncode, done.stdout, done.stderr) == (7, "[--quiet][][a b][--]", NOTHING)


@pytest.mark.parametrize("options", [[], ["--quiet"], ["--label", "echo"], ["--label=echo"]])
def test_the_dashes_may_be_left_out(cli, options):
    assert capture(cli, "run", *options, "echo", "--quiet", "--", "a").stdout == "--quiet -- a\n"


def test_python_runs_the_command_and_leaves_no_signal_ignored(site):
    job = ["run", "grep", "SigIgn", "/proc/self/status"]
    done = capture(sys.executable, "-m", "hotstart", *job, env=site.environment())

    assert (done.stdout, done.stderr) == (capture(*job[1:]).stdout, NOTHING)


def test_the_status_is_the_commands_even_if_nobody_reads_the_last_line(run):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end) as stderr:
        assert subprocess.run([*run, "sh", "-c", "exit 3"], stderr=stderr).returncode == 3


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGPIPE])
def test_the_signal_that_ends_the_command_ends_the_run(run, number):
    done = capture(*run, "sh", "-c", f"kill -{int(number)} $$")

    assert (done.returncode, done.stderr) == (-number, NOTHING)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_to_the_run_reaches_the_command(run, number):
    program = f"""if True:
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [{int(number)}])
        print(flush=True)
        sys.exit(signal.sigtimedwait([{int(number)}], 60).si_signo)
    """
    # A shell that starts the tests in the background makes them ignore SIGINT.
    command = ["env", "--default-signal", *run, sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        job.send_signal(number)
        assert job.wait() == number


def test_a_command_that_cannot_start_gets_the_shells_status(run, tmp_path):
    (tmp_path / "text").touch()

    absent, text = capture(*run, tmp_path / "absent"), capture(*run, tmp_path / "text")

    assert (absent.returncode, text.returncode) == (127, 126)
    assert capture(*run, tmp_path / "text" / "below").returncode == 127
    assert absent.stderr == f"hotstart: cannot run {tmp_path}/absent: No such file or directory\n"
    assert capture(*run, "app.py").stderr.endswith("use hotstart run python app.py\n")


def test_a_bad_setting_is_refused_before_the_command_starts(run, monkeypatch):
    monkeypatch.setenv("HOTSTART_MAX_SIZE", "plenty")

    done = capture(*run, "echo", "started")

    assert (done.returncode, done.stdout) == (2, "")
    assert "plenty" in done.stderr


def test_the_users_sitecustomize_still_runs_once(site, run):
    site.write("sitecustomize.py", "print('mine'); import toy; OWNER = 'user'")

    program = "import sitecustomize, toy; print(sitecustomize.OWNER, toy.compile('a'))"

    assert site.run(program, prefix=run + run).stdout == "mine\nuser cached A\n"


def test_a_failing_sitecustomize_is_reported_as_ever_and_the_cache_still_works(site, run):
    site.write("sitecustomize.py", "import absent")

    done = site.run("import toy; print(toy.compile('a'))", prefix=run)

    assert done.stdout == "cached A\n"
    assert "No module named 'absent'" in done.stderr


def test_a_python_without_hotstart_warns_once_and_runs_on(site, run):
    site.write("hotstart.py", "raise ModuleNotFoundError('No module named hotstart')")
    program = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'print(1)'])"

    done = site.run(program, prefix=run)

    warning, last_line = done.stderr.splitlines(keepends=True)
    assert f"{sys.executable} runs without the cache" in warning
    assert (done.stdout, last_line) == ("1\n", NOTHING)


def test_a_python_that_uses_no_framework_loads_next_to_nothing(site, run, home):
    program = "import sys; print(*sys.modules)"

    bare, hooked = site.run(program), site.run(program, prefix=run)

    added = set(hooked.stdout.split()) - set(bare.stdout.split())
    assert "hotstart._install" in added
    foreign = {name for name in added if "hotstart" not in name} - set(sys.builtin_module_names)
    assert foreign <= {"__future__", "sitecustomize"}
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("hook_directory", ["_install/startup", "share/hotstart/startup", None])
def test_a_moved_command_finds_its_hook_or_says_that_it_is_missing(site, cli, hook_directory):
    prefix = site.directory / "prefix"
    (prefix / "bin").mkdir(parents=True)
    # A wheel's command is only a launcher of the program in the package.
    program = Path(hotstart.__file__).parent / "_bin/hotstart"
    shutil.copy(program if program.exists() else cli, prefix / "bin")
    if hook_directory:
        shutil.copytree(
            Path(hotstart.__file__).parent / "_install/startup", prefix / hook_directory
        )
    (site.directory / "link").symlink_to(prefix / "bin/hotstart")

    done = site.run(
        "import toy; print(toy.compile('a'))", prefix=(site.directory / "link", "run", "--")
    )

    assert done.stdout == ("cached A\n" if hook_directory else "A\n")
    assert ("sitecustomize.py is missing" in done.stderr) == (hook_directory is None)


def test_a_process_of_the_job_that_sets_disable_has_no_adapter(site, run):
    program = """
        import os
        os.environ["HOTSTART_DISABLE"] = "1"
        import toy
        print(toy.compile("a"), os.environ.get("XLA_PERSISTENT_CACHE_PATH"))
    """
    parents = {"XLA_PERSISTENT_CACHE_PATH": "/parents", "_HOTSTART_XLA_PATH": "/parents"}

    assert site.run(program, prefix=run, **parents).stdout == "A None\n"


def test_disable_in_the_settings_file_leaves_the_job_alone(site, run):
    settings = site.write("settings.toml", "disable = true")
    program = "import sys, toy; print(toy.compile('a'), 'hotstart' in sys.modules)"

    done = site.run(program, prefix=run, HOTSTART_CONFIG=settings)

    assert (done.stdout, done.stderr) == ("A False\n", "")
