"""Blocks that configure another system. Their commands and variables run as local processes."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import yaml
from pages import blocks
from runners import sh
from scenes import Scene

COLD, WARM = "hotstart: 0 hits, 1 compile, ", "hotstart: 1 hit, 0 compiles, "


def script(page, word):
    (found,) = [block for block in blocks(page)["sh"] if word in block]
    return found


def test_a_second_pod_fetches_what_the_first_compiled(sandbox):
    creation = r'generic (\w+) --from-literal=(\w+)="(.*)"'
    secret, key, value = re.search(creation, script("serving.md", "kubectl")).groups()
    (deployment,) = blocks("serving.md")["yaml"]
    pod = yaml.safe_load(deployment)["spec"]["template"]["spec"]
    ((container,), (volume,)) = pod["containers"], pod["volumes"]
    (mount,) = container["volumeMounts"]
    assert mount["name"] == volume["name"]
    variables = {}
    for item in container["env"]:
        assert "value" in item or item["valueFrom"]["secretKeyRef"] == {"name": secret, "key": key}
        variables[item["name"]] = item.get("value", value)

    empty_dir = Path(sandbox.localize(mount["mountPath"]))
    for counts in COLD, WARM:
        empty_dir.mkdir()
        empty_dir.chmod(0o777)
        assert sandbox.run(*container["command"], **variables).startswith(counts)
        assert any(empty_dir.iterdir())
        assert "0 failures" in sandbox.run("hotstart", "doctor", **variables)
        shutil.rmtree(empty_dir)


def test_a_second_node_fetches_what_the_first_compiled(sandbox):
    srun = 'srun() { shift; "$@"; }\n'
    job = srun + script("cluster.md", "HOTSTART_DIR") + script("cluster.md", "srun")
    job += "hotstart stats --json"
    for compiles in 1, 0:
        stats = json.loads(sandbox.shell(job))
        assert (stats["compiles"], stats["hits"]) == (compiles, 1 - compiles)
        shutil.rmtree(stats["dir"])


def test_the_image_compiles_nothing(sandbox):
    sh(sandbox, [script("container.md", "export kernels")], Scene())
    shutil.rmtree(sandbox.root / "home/.cache")
    (dockerfile,) = blocks("container.md")["dockerfile"]
    steps = dict(line.split(" ", 1) for line in dockerfile.splitlines())
    assert list(steps) == ["FROM", "COPY", "ENV", "CMD"]
    sandbox.shell(f"mkdir {steps['COPY'].split()[1]}; mv {steps['COPY']}")
    variables = dict([steps["ENV"].split("=")], HOTSTART_REQUIRE_HIT="1")
    assert sandbox.run(*json.loads(steps["CMD"]), **variables).startswith(WARM)


def test_a_second_run_of_ci_needs_only_the_saved_path(sandbox):
    (workflow,) = blocks("ci.md")["yaml"]
    cache, step = yaml.safe_load(workflow)
    assert cache["with"]["key"].startswith(cache["with"]["restore-keys"])
    path = cache["with"]["path"]
    assert sandbox.shell(step["run"], **step["env"]).startswith(COLD)
    sandbox.shell(f"cp -r {path} saved")
    shutil.rmtree(sandbox.root / "home")
    sandbox.shell(f"mkdir -p {path}; cp -r saved/. {path}")
    assert sandbox.shell(step["run"], **step["env"]).startswith(WARM)


def test_the_toy_adapter_attaches_through_its_entry_point(sandbox):
    (adapter,) = blocks("adapters.md")["python"]
    (project,) = blocks("adapters.md")["toml"]
    ((group, points),) = tomllib.loads(project)["project"]["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    sandbox.write("site/toy_adapter-1.0.dist-info/entry_points.txt", "\n".join(lines))
    sandbox.write("site/toy_adapter.py", adapter)
    sandbox.write("site/toy.py", "__version__ = '1'\ndef compile(source): return source.upper()")
    sandbox.write("app.py", "import toy; print(toy.compile('code'))")
    for counts in COLD, WARM:
        output = sandbox.shell("PYTHONPATH=$PWD/site:$PYTHONPATH hotstart run -- python app.py")
        assert output.startswith(f"CODE\n{counts}")
