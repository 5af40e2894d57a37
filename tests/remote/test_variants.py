"""Several hosts add variants of one key to a real server, and a new host finds them all."""

import sys

import pytest
import servers
from hosts import Host
from mock_hub import TOKEN, Hub

KEY = "import hotstart, sys; cache, key = hotstart.Cache(), hotstart.Key('kernel')\n"
ADD = KEY + "cache.put(key, hotstart.Files({}, depends_on_values={'tile': sys.argv[1]}))"
FIND = KEY + "print(*(t for t in '0123456' if cache.get(key, values={'tile': t}) is not None))"


# nginx has no leases, so there the hosts take turns.
@pytest.mark.parametrize(("kind", "at_once"), [("redis", 6), ("minio", 6), ("nginx", 1)])
def test_a_server_keeps_every_hosts_variant(kind, at_once, tmp_path):
    with servers.start(kind) as server:
        hosts = [Host(tmp_path / str(n), remote=server.url, **server.environment) for n in range(7)]
        for first in range(0, 6, at_once):
            numbers = range(first, first + at_once)
            jobs = [hosts[n].start(sys.executable, "-c", ADD, n) for n in numbers]
            assert [job.communicate(timeout=120) for job in jobs] == [("", "")] * at_once
        assert hosts[6].run(sys.executable, "-c", FIND).stdout == "0 1 2 3 4 5\n"


def test_a_push_to_the_hub_adds_to_the_variants_that_are_there(tmp_path):
    with Hub() as hub:
        variables = {"HF_ENDPOINT": hub.endpoint, "HF_HUB_DISABLE_XET": 1, "HF_TOKEN": TOKEN}
        variables |= {"HF_HUB_DISABLE_TELEMETRY": 1, "remote": "hf://owner/repo"}
        hosts = [Host(tmp_path / str(n), **variables) for n in range(3)]
        for number in (0, 1):
            hosts[number].run(sys.executable, "-c", ADD, number).check_returncode()
            hosts[number].report("push")
        assert hosts[2].run(sys.executable, "-c", FIND).stdout == "0 1\n"
