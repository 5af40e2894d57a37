"""The pods of the recipe for Kubernetes, as processes, on the Valkey that `./dev` puts on PATH."""

import re

import servers
import yaml
from fleet import Fleet
from pages import blocks
from recipes import script_with
from reports import compiled_by


def test_pods_that_start_together_wait_for_one_compile_and_later_ones_fetch_it() -> None:
    deployment = yaml.safe_load(blocks("serving.md")["yaml"][0])["spec"]
    (container,) = deployment["template"]["spec"]["containers"]
    (secret,) = re.findall(r'--from-literal=remote="(.*)"', script_with("kubectl"))
    with servers.start("redis_auth") as server:
        login = ["--no-auth-warning", "--pass", "default-word"]
        assert "server_name:valkey" in servers.ask_redis(server.process, "INFO", options=login)
        remote = secret.replace("$PASSWORD", "default-word")
        remote = remote.replace("redis:6379", f"127.0.0.1:{server.port}")
        variables = {item["name"]: item.get("value", remote) for item in container["env"]}
        variables["HOTSTART_DIR"] = "~" + variables["HOTSTART_DIR"]
        for expected in list(range(8)), []:
            command = container["command"][:-2]
            with Fleet([None] * deployment["replicas"], variables, wrapper=command) as pods:
                pods.open_gate()
                assert (compiled_by(pods.finish()), pods.warnings()) == (expected, [])
