"""The recipes for a shared home directory, on two clients of a real NFS server."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from nfs import Client, file_server, make_ram_disk
from recipes import for_a_large_job, script_with
from reports import JOB, compiled_by, reports_in

KERNELS = list(range(8))
TASK = script_with("srun").partition("--export=ALL ")[2].strip()
RECIPES = pytest.mark.parametrize("recipe", ["", for_a_large_job()], ids=["dir", "file"])

Clients = tuple[Client, Client]

READER = """
import hotstart, pathlib
header = pathlib.Path("k.h")
def compile():
    print("compiling")
    return hotstart.Files({"code": header.read_bytes()}, depends_on=[header])
print(hotstart.Cache().get_or_compile(hotstart.Key("reader"), compile).text("code"))
"""


@pytest.fixture(scope="module")
def machines(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[Path, Clients]]:
    directory = tmp_path_factory.mktemp("nfs")
    with contextlib.ExitStack() as stack:
        export, ram_disk = stack.enter_context(file_server(directory)), make_ram_disk(directory)
        first, second = (stack.enter_context(Client(name, ram_disk)) for name in ["one", "two"])
        print(first.result(), second.result())
        yield export, (first, second)


@pytest.fixture
def clients(machines: tuple[Path, Clients], request: pytest.FixtureRequest) -> Clients:
    """With an empty home directory, and nothing on their own disks."""
    export, clients = machines
    home = Path(tempfile.mkdtemp(dir=export))
    shutil.copy(JOB, home / "train.py")
    (home / "reader.py").write_text(READER)
    for client in clients:
        client.mount(home, getattr(request, "param", "4.2"))
        assert client.run("rm -rf /tmp/*; stat --file-system --format=%T .") == "nfs\n"
    return clients


def on_both(clients: Clients, script: str) -> str:
    for client in clients:
        client.start(script)
    return "".join(client.result() for client in clients)


@pytest.mark.parametrize("clients", ["4.2", "3"], indirect=True)
@RECIPES
def test_one_task_of_one_client_compiles_each_kernel(clients: Clients, recipe: str) -> None:
    for expected in KERNELS, []:
        output = on_both(clients, f"{recipe}rm -rf /tmp/*; {TASK} & {TASK}; wait")
        reports = reports_in(output)
        assert sorted(each["host"] for each in reports) == ["one", "one", "two", "two"]
        assert compiled_by(reports) == expected
        assert "hotstart:" not in output


@RECIPES
def test_a_client_takes_over_from_one_that_died(clients: Clients, recipe: str) -> None:
    first, second = clients
    recipe += "export HOTSTART_LEASE=3s\n"
    first.run(
        f"{recipe}{TASK} --seconds=3600 >/tmp/out & "
        "until grep -qs compiling /tmp/out; do sleep 0.2; done; kill -9 $!"
    )
    assert compiled_by(reports_in(second.run(recipe + TASK))) == KERNELS
    assert compiled_by(reports_in(first.run(recipe + TASK))) == []


@RECIPES
def test_a_header_that_another_client_has_edited_is_no_hit(clients: Clients, recipe: str) -> None:
    first, second = clients
    second.run("printf old >k.h; sleep 3")
    assert first.run(recipe + "python reader.py") == "compiling\nold\n"
    assert first.run(recipe + "sleep 3; python reader.py") == "old\n"
    second.run("printf new >k.h; sleep 3")
    assert first.run(recipe + "python reader.py") == "compiling\nnew\n"
    assert second.run(recipe + "python reader.py") == "new\n"


def test_clients_that_evict_each_others_entries_get_right_bytes(clients: Clients) -> None:
    budget = "export HOTSTART_MAX_SIZE=512KiB\n"
    output = on_both(clients, f"{budget}{TASK} --keys=100 --seconds=0")
    assert len(reports_in(output)) == 2
    assert "hotstart:" not in output
    sizes = clients[0].run("hotstart verify >&2 && find .cache/hotstart/v1/?? -type f -size +31k")
    assert 0 < sizes.count(".cache/hotstart/v1/") <= 16 + 2


@RECIPES
def test_the_doctor_finds_no_fault(clients: Clients, recipe: str) -> None:
    assert len(re.findall(r"\b0 failures", clients[0].run(recipe + "hotstart doctor"))) == 1
