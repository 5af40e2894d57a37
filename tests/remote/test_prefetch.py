"""`hotstart run --label`."""

import os
import signal
import socket
import sys
import time

import pytest
import servers
from hosts import JOB, Host, counts

RUN = ["hotstart", "run", "--quiet", "--label", "job", "--"]


@pytest.fixture
def share(tmp_path):
    return f"file://{tmp_path}/share"


def prefetched(host):
    """Runs a job that asks for nothing until the prefetch has ended. Returns what that logged."""
    host.environment["HOTSTART_LOG"] = "info"
    with host.start(*RUN, "cat") as run:
        line = run.stderr.readline()
        assert run.communicate(timeout=120) == ("", "")
    assert run.returncode == 0
    del host.environment["HOTSTART_LOG"]
    return line


def test_the_next_host_fetches_what_the_label_used_and_nothing_else(tmp_path):
    with servers.start("nginx") as server:
        first = Host(tmp_path / "a", remote=server.url)
        assert first.job(60, 70, label="other") == (10, "")
        assert first.job(40, label="job") == (40, "")
        second = Host(tmp_path / "b", remote=server.url).fill([0])
        assert "prefetched 39 of the 40 entries" in prefetched(second)
        assert second.kernels() == list(range(40))

        log = server.directory / "access.log"
        log.write_text("")
        assert second.job(40, label="job") == (0, "")
        assert "PUT" not in log.read_text()


def test_a_job_keeps_none_of_its_prefetchs_connections_to_redis(tmp_path):
    with servers.start("redis") as server:
        assert Host(tmp_path / "a", remote=server.url).job(40, label="job") == (40, "")
        with Host(tmp_path / "b", remote=server.url, log="info").start(*RUN, "cat") as run:
            assert "prefetched 40 of the 40 entries" in run.stderr.readline()
            assert "cmd=hmget" not in servers.ask_redis(server.process, "CLIENT", "LIST")


def test_the_same_script_is_prefetched_for_without_a_label(tmp_path, share):
    def run(host, script, *span):
        (tmp_path / host).mkdir(exist_ok=True)
        path = tmp_path / host / script
        path.write_text(JOB if span else "input()")
        machine = Host(tmp_path / host, remote=share, log="warning" if span else "info")
        with machine.start("hotstart", "run", "--quiet", "--", sys.executable, path, *span) as job:
            line = job.stderr.readline()
            job.communicate("\n", timeout=120)
        assert job.returncode == 0
        return machine, line

    run("a", "train.py", 5)
    run("a", "other.py", 10, 13)
    machine, line = run("b", "train.py")
    assert "prefetched 5 of the 5 entries" in line
    assert machine.kernels() == list(range(5))


def test_hosts_that_end_together_all_have_their_keys_recorded(tmp_path, share):
    hosts = [Host(tmp_path / str(n), remote=share) for n in range(4)]
    job = [*RUN, sys.executable, "-c", JOB + "sys.stdout.flush(); sys.stdin.read()"]
    runs = [host.start(*job, 5 * n, 5 * n + 5) for n, host in enumerate(hosts)]
    assert [run.stdout.readline() for run in runs] == ["5\n"] * 4
    for run in runs:
        run.stdin.close()
    for run in runs:
        with run:
            assert (run.wait(120), run.stderr.read()) == (0, "")
    assert "prefetched 20 of the 20" in prefetched(Host(tmp_path / "next", remote=share))


def test_a_label_is_salted_and_signed_like_any_entry(tmp_path, share):
    secret = tmp_path / "secret"
    public = Host(tmp_path / "a").report("keygen", secret)["public_key"]
    Host(tmp_path / "a", remote=share, salt="s").job(10, 15, label="job")
    Host(tmp_path / "b", remote=share, salt="s", signing_key=secret).job(3, label="job")
    wary = Host(tmp_path / "c", remote=share, salt="s", trusted_keys=public)
    assert "prefetched 3 of the 3" in prefetched(wary)
    wary.environment["HOTSTART_REMOTE"] = ""
    assert wary.job(3)[0] == 0
    assert "no keys" in Host(tmp_path / "d", remote=share).refusal("pull", "--label", "job")


def test_a_prefetch_fills_nearer_remotes_and_stops_at_half_the_budget(tmp_path, share):
    Host(tmp_path / "a", remote=share).job(99, label="job")
    near = f"file://{tmp_path}/near"
    small = Host(tmp_path / "b", remote=f"{near} {share}", max_entries=100)
    prefetched(small)
    assert len(small.kernels()) == 50
    assert Host(tmp_path / "c", remote=near).report("pull")["copied"] == len(small.kernels())


def test_a_labels_pack_holds_what_came_from_other_packs(tmp_path):
    base, pack = tmp_path / "base.hotpack", tmp_path / "job.hotpack"
    Host(tmp_path / "a").fill(range(10)).report("export", base)
    builder = Host(tmp_path / "b", remote=base).fill([50])
    assert builder.job(8, 12, label="job") == (2, "")
    assert counts(builder.report("export", pack, "--label", "job")) == {"copied": 5}

    importer = Host(tmp_path / "c")
    importer.job(20, 22, label="job")
    importer.report("import", pack)
    assert importer.kernels() == [8, 9, 10, 11, 20, 21]
    assert counts(importer.report("export", pack, "--label", "job")) == {"copied": 7}


def test_a_silent_server_delays_neither_the_start_nor_the_exit(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        host = Host(tmp_path / "a", remote=url, timeout="1h")
        with host.start(*RUN, "sh", "-c", "echo started; cat; exit 7") as run, silent.accept()[0]:
            assert run.communicate(timeout=120) == ("started\n", "")
        assert run.returncode == 7

        # New keys are worth one timeout, and the directory has them in any case.
        host.environment["HOTSTART_TIMEOUT"] = "1s"
        done = host.run(*RUN, "env", "HOTSTART_REMOTE=", sys.executable, "-c", JOB, 2)
        assert (done.returncode, done.stdout) == (0, "2\n")
        assert "label" in done.stderr
    host.environment["HOTSTART_REMOTE"] = f"file://{tmp_path}/share"
    assert counts(host.report("push", "--label", "job")) == {"copied": 3}


def test_a_silent_server_does_not_keep_the_label_from_the_next_remote(tmp_path, share):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        host = Host(tmp_path / "a", remote=f"{url} {share}", timeout="1h")
        other = Host(tmp_path / "b", remote=share)
        job = ["env", f"HOTSTART_REMOTE={share}", sys.executable, "-c", JOB, 2]
        with host.start(*RUN, *job) as run:
            # Closing the server ends the run's wait for it.
            with silent:
                deadline = time.monotonic() + 60
                while other.run("hotstart", "pull", "--label", "job").returncode != 0:
                    assert time.monotonic() < deadline, "the label did not reach the share"
                    time.sleep(0.05)
                assert run.poll() is None
            assert run.communicate(timeout=120)[0] == "2\n"
    assert (run.returncode, other.kernels()) == (0, [0, 1])


@pytest.mark.parametrize("kill", [os.killpg, os.kill], ids=["interrupted", "killed"])
def test_a_job_that_is_ended_still_has_its_keys_recorded(tmp_path, kill):
    host = Host(tmp_path / "a")
    job = [*RUN, sys.executable, "-c", JOB + "sys.stdout.flush(); sys.stdin.read()", 3]
    with host.start(*job, start_new_session=True) as run:
        assert run.stdout.readline() == "3\n"
        kill(run.pid, signal.SIGTERM if kill is os.killpg else signal.SIGKILL)
        run.communicate(timeout=120)
    assert host.report("export", tmp_path / "a.hotpack", "--label", "job")["copied"] == 4


@pytest.mark.parametrize("setting", ["readonly", "disable"])
def test_a_label_writes_nothing_where_nothing_may_be_written(tmp_path, share, setting):
    assert Host(tmp_path / "a", remote=share, **{setting: 1}).job(2, label="job") == (2, "")
    assert list(tmp_path.iterdir()) == []
