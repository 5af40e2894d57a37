"""`hotstart doctor` on real servers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import servers

import hotstart

CLI = Path(hotstart.__file__).parents[2] / "bin/hotstart"

HOLD = """
import hotstart
with hotstart.Cache().claim(hotstart.Key("slow")):
    print(flush=True)
    input()
"""


@pytest.fixture
def environment(tmp_path):
    def for_server(server, url=None):
        variables = {"HOTSTART_DIR": str(tmp_path / "cache"), "HOTSTART_REMOTE": url or server.url}
        return {**os.environ, **server.environment, "HOTSTART_CONFIG": os.devnull, **variables}

    return for_server


def doctor(environment, topic="remote"):
    command = [CLI, "doctor", "--json", "--python", sys.executable]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    findings = json.loads(done.stdout)["findings"]
    assert done.returncode == any(finding["level"] == "failure" for finding in findings)
    assert "sesame" not in done.stdout + done.stderr
    return {finding["check"]: finding for finding in findings if finding["topic"] == topic}


def levels(findings):
    return {check: finding["level"] for check, finding in findings.items()}


def files(server, below="data"):
    return {path for path in (server.directory / below).rglob("*") if path.is_file()}


SOUND = {"reach": "ok", "write": "ok", "lease": "ok"}


def test_redis_passes_and_is_left_empty_and_fails_once_it_is_down(environment):
    with servers.start("redis") as server:
        assert levels(doctor(environment(server))) == SOUND
        assert servers.ask_redis(server.process, "DBSIZE") == "0\n"

        servers.ask_redis(server.process, "CONFIG", "SET", "maxmemory", "1")
        assert levels(doctor(environment(server))) == {"reach": "ok", "write": "failure"}

        server.process.stop()
        [reach] = doctor(environment(server)).values()
        assert (reach["level"], "that the server runs" in reach["fix"]) == ("failure", True)


@pytest.mark.parametrize("kind", ["redis", "minio"])
def test_a_lease_of_another_host_is_listed_with_its_holder(environment, tmp_path, kind):
    with servers.start(kind) as server:
        other_host = {**environment(server), "HOTSTART_DIR": str(tmp_path / "other")}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", HOLD], env=other_host, **pipes) as holder:
            assert holder.stdout.readline() == b"\n"
            leases = doctor(environment(server), "leases")
            holder.communicate(b"\n")
        assert leases["held"]["text"].startswith(f"process {holder.pid} on ")
        assert hotstart.Key("slow").hex()[:12] in leases["held"]["text"]

        before = files(server, "data/bucket")
        assert list(doctor(environment(server), "leases")) == ["none"]
        assert levels(doctor(environment(server))) == SOUND
        assert files(server, "data/bucket") == before


def test_a_registry_is_only_read_and_a_bucket_of_googles_has_leases(environment):
    with servers.start("registry") as server:
        assert "hotstart push alone" in doctor(environment(server))["write"]["text"]
    with servers.start("gcs_mock") as server:
        assert levels(doctor(environment(server))) == SOUND


def test_a_web_server_has_no_leases_and_its_refusals_are_told_apart(environment):
    with servers.start("nginx") as server:
        assert levels(doctor(environment(server))) == {**SOUND, "lease": "note"}
        assert files(server) == set()

        place = f"127.0.0.1:{server.port}"
        static = doctor(environment(server, f"http://{place}/static"))
        assert levels(static) == {"reach": "ok", "write": "failure"}
        [reach] = doctor(environment(server, f"http://user:sesame@{place}/basic")).values()
        assert (reach["level"], "credentials" in reach["fix"]) == ("failure", True)
