"""`hf://` on a mock of the Hub. Pushes go through the real huggingface_hub."""

import copy
import json
import re
import shutil
import sys
import threading
from pathlib import Path

import pytest
from hosts import JOB, Host, counts
from mock_hub import TOKEN, Hub, listening, refusal

URL = "hf://owner/repo"


def host_of(hub, directory, **variables):
    # The mock has Git LFS, and not Xet.
    usual = {"HF_ENDPOINT": hub.endpoint, "HF_HUB_DISABLE_XET": 1, "HF_HUB_DISABLE_TELEMETRY": 1}
    return Host(directory, **(usual | {"remote": URL} | variables))


@pytest.fixture(scope="module")
def pushed(tmp_path_factory):
    """The files of a repository to which the kernels 0 to 19 were pushed."""
    with Hub() as hub:
        writer = host_of(hub, tmp_path_factory.mktemp("writer") / "cache", HF_TOKEN=TOKEN)
        assert counts(writer.fill(range(20)).report("push")) == {"copied": 20}
        assert counts(writer.report("push")) == {"present": 20}
        assert (hub.commits, len(hub.files)) == (1, 2)
        return hub.files, hub.blobs


@pytest.fixture
def hub(pushed):
    with Hub() as hub:
        hub.files, hub.blobs = copy.deepcopy(pushed)
        yield hub


def test_a_process_asks_the_hub_once_for_the_index_and_once_for_each_pack(hub, tmp_path):
    assert host_of(hub, tmp_path / "a").job(25) == (5, "")
    assert (len(hub.resolved), hub.commits) == (2, 0)
    puller = host_of(hub, tmp_path / "b")
    assert counts(puller.report("pull")) == {"copied": 20}
    assert puller.kernels() == list(range(20))


@pytest.mark.parametrize("has_head", [True, False])
def test_a_mirror_that_serves_packs_itself_is_asked_once_more_for_each(hub, tmp_path, has_head):
    def answer(request):
        methods.append(request.command)
        return hub.answer(request) if has_head or request.command == "GET" else refusal(405)

    methods, hub.cdn = [], None
    mirror = hub.enter_context(listening(answer))
    assert host_of(hub, tmp_path / "a", HF_ENDPOINT=mirror).job(5) == (0, "")
    assert methods.count("HEAD") == (2 if has_head else 1)  # With one redirect.


def log_in_by_browser(home, refresh_token="refresh1"):
    home.mkdir()
    (home / "token").write_text("hf_expired")
    (home / "stored_tokens").write_text(
        "[plain]\nhf_token = hf_plain\n\n[oauth-me]\nhf_token = hf_expired\n"
        f"refresh_token = {refresh_token}\nexpires_at = 1700000000\n"
    )
    return home


def test_a_browser_login_is_refreshed_once_and_serves_huggingface_hub_too(hub, tmp_path):
    hub.private = True
    home = log_in_by_browser(tmp_path / "hf")
    hosts = [host_of(hub, tmp_path / str(n), HF_HOME=home) for n in range(4)]
    for job in [host.start(sys.executable, "-c", JOB, 5) for host in hosts]:
        assert job.communicate(timeout=120) == ("0\n", "")
    assert len(hub.refreshes) == 1
    assert "[plain]\nhf_token = hf_plain\n" in (home / "stored_tokens").read_text()

    # It is huggingface_hub's turn when that token has expired too.
    logins = (home / "stored_tokens").read_text()
    (home / "stored_tokens").write_text(re.sub(r"expires_at = \d+", "expires_at = 1", logins))
    done = hosts[0].run(sys.executable, "-c", "import huggingface_hub as h; print(h.get_token())")
    assert (done.stdout, done.stderr) == (TOKEN + "\n", "")
    assert hub.refreshes[1] == hub.refreshes[0] | {"refresh_token": ["refresh2"]}


def test_a_profile_outranks_the_variable_and_leaves_the_active_token(hub, tmp_path):
    hub.private = True
    home = log_in_by_browser(tmp_path / "hf")
    (home / "token").write_text("hf_plain")
    host = host_of(hub, tmp_path / "a", HF_HOME=home, HF_PROFILE="me", HF_TOKEN="hf_wrong")
    assert host.job(5) == (0, "")
    assert (home / "token").read_text() == "hf_plain"


def test_a_login_that_cannot_be_refreshed_is_a_warning_and_is_left_alone(hub, tmp_path):
    home = log_in_by_browser(tmp_path / "hf", "sesame")
    before = (home / "stored_tokens").read_text()
    compiles, errors = host_of(hub, tmp_path / "a", HF_HOME=home).job(5)
    assert (compiles, errors.count("\n"), len(hub.refreshes)) == (0, 1, 1)
    assert "invalid_grant. Run `hf auth login`" in errors
    assert "sesame" not in errors
    assert (home / "stored_tokens").read_text() == before


def test_threads_that_start_together_share_one_download_of_the_index(hub, tmp_path):
    program = """
import concurrent.futures, hotstart
cache = hotstart.Cache()
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    print(all(pool.map(cache.get, [hotstart.Key("kernel", number=n) for n in range(8)])))
"""
    # The first request is held until a second comes, or the threads have had time to send one.
    arrivals, second = [], threading.Event()

    def hold():
        arrivals.append(1)
        second.set() if len(arrivals) > 1 else second.wait(0.5)

    hub.before_resolve = hold
    done = host_of(hub, tmp_path / "a").run(sys.executable, "-c", program)
    assert (done.stdout, done.stderr) == ("True\n", "")
    assert hub.resolved.count("hotstart/v1/index") == 1


@pytest.mark.parametrize(("is_reset", "compiles", "reads"), [(True, 0, 2), (False, 20, 1)])
def test_the_index_is_read_again_if_a_pack_has_gone_since(hub, tmp_path, is_reset, compiles, reads):
    def lose_the_packs():
        if hub.resolved != ["hotstart/v1/index"]:
            return
        hub.files = successor.files if is_reset else {}
        hub.blobs |= successor.blobs
        hub.commits += is_reset

    with Hub() as successor:
        if is_reset:
            host_of(successor, tmp_path / "b", HF_TOKEN=TOKEN).fill(range(20)).report("push")
    hub.before_resolve = lose_the_packs
    assert host_of(hub, tmp_path / "a").job(20) == (compiles, "")
    assert hub.resolved.count("hotstart/v1/index") == reads


@pytest.mark.parametrize("fate", ["expires", "dies"])
def test_an_address_that_no_longer_serves_is_asked_for_again(hub, tmp_path, fate):
    def answer_until_replaced(request):
        if hub.cdn == successor:
            raise ConnectionAbortedError
        return hub.answer_as_cdn(request)

    successor, hub.cdn = hub.cdn, hub.enter_context(listening(answer_until_replaced))
    twice = f"{JOB}sys.stdout.flush(); input(); sys.argv[1:] = [20]{JOB}"
    same_cache = twice.replace("hotstart.Cache()", "globals().get('cache') or hotstart.Cache()")
    with host_of(hub, tmp_path / "a").start(sys.executable, "-c", same_cache, 10) as job:
        assert job.stdout.readline() == "0\n"
        if fate == "expires":
            hub.signature += 1
        else:
            hub.cdn = successor
        assert job.communicate("\n", timeout=120) == ("0\n", "")
    assert len(hub.resolved) == 3


@pytest.mark.parametrize(
    ("variables", "file"),
    [
        ({"HF_TOKEN": TOKEN, "HUGGING_FACE_HUB_TOKEN": "wrong"}, None),
        ({"HUGGING_FACE_HUB_TOKEN": TOKEN}, None),
        ({"HF_TOKEN_PATH": "~/mine", "HF_HOME": "~/hf"}, "mine"),
        ({"HF_HOME": "~/hf"}, "hf/token"),
        ({}, ".cache/huggingface/token"),
    ],
)
def test_the_token_is_found_and_stays_with_the_hub(hub, tmp_path, variables, file):
    hub.private = True
    if file:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(f"\N{BYTE ORDER MARK}{TOKEN}\r\n")
    assert counts(host_of(hub, tmp_path / "a", **variables).report("pull")) == {"copied": 20}
    assert set(hub.cdn_tokens) == {None}


@pytest.mark.parametrize(
    ("variables", "answer", "cause"),
    [
        ({"remote": "hf://owner/absent"}, None, "does not exist, or is private"),
        ({"remote": URL + "@absent"}, None, "no such branch"),
        ({}, refusal(401), "set HF_TOKEN"),
        ({"HF_TOKEN": TOKEN}, refusal(403, "GatedRepo"), "accept its terms"),
        ({"HF_TOKEN": TOKEN, "HF_HUB_DISABLE_IMPLICIT_TOKEN": 1}, refusal(401), "set HF_TOKEN"),
        ({}, refusal(429, RateLimit='"resolvers";r=0;t=120'), "used up for the next 1"),
        ({}, refusal(404), "status 404"),
        ({"HF_HUB_OFFLINE": 1}, refusal(500), "HF_HUB_OFFLINE is set"),
    ],
)
def test_a_refusal_is_one_warning_that_says_what_to_do(hub, tmp_path, variables, answer, cause):
    asked = []
    hub.before_resolve = lambda: asked.append(1) or answer
    host = host_of(hub, tmp_path / "a", **variables)
    compiles, errors = host.job(5)
    assert (compiles, errors.count("\n")) == (5, 1)
    assert cause in errors
    assert TOKEN not in errors
    assert len(asked) <= ("HF_HUB_OFFLINE" not in variables)
    assert cause in host.refusal("pull")


def test_an_endpoint_without_a_scheme_is_not_sent_the_token(hub, tmp_path):
    bare = hub.endpoint.removeprefix("http://")
    compiles, errors = host_of(hub, tmp_path / "a", HF_ENDPOINT=bare, HF_TOKEN=TOKEN).job(5)
    assert (compiles, hub.resolved) == (5, [])
    assert "HF_ENDPOINT does not start with" in errors


def test_a_passing_failure_is_retried(hub, tmp_path):
    answers = [refusal(503), refusal(429)]
    hub.before_resolve = lambda: answers.pop() if answers else None
    assert host_of(hub, tmp_path / "a").job(5) == (0, "")


def test_damage_is_a_miss_and_a_damaged_index_is_not_overwritten(hub, tmp_path):
    hub.alter(".hotpack", lambda pack: pack[:100])
    compiles, errors = host_of(hub, tmp_path / "a").job(5)
    assert (compiles, errors.count("\n")) == (5, 1)
    assert "is damaged" in errors

    mender = host_of(hub, tmp_path / "a", HF_TOKEN=TOKEN)
    assert counts(mender.report("push", "--replace")) == {"copied": 5}
    assert host_of(hub, tmp_path / "b").job(5) == (0, "")

    hub.alter("/index", lambda index: index[:-64])
    assert "hotstart/v1/index is damaged" in mender.fill([50]).refusal("push")
    assert hub.commits == 1


def test_pushes_at_the_same_time_lose_no_entry_and_no_key_of_a_label(tmp_path):
    url = "hf://datasets/owner/repo@refs/pr/1"
    with Hub("dataset", "refs/pr/1") as hub:
        hub.private = True
        arrivals, together = [], threading.Barrier(2, timeout=120)

        def collide():
            arrivals.append(1)
            if not together.broken and len(arrivals) <= 2:
                together.wait()

        hub.before_commit = collide
        hosts = [host_of(hub, tmp_path / str(n), remote=url, HF_TOKEN=TOKEN) for n in range(3)]
        for n, host in enumerate(hosts[:2]):
            assert host.job(5 * n, 5 * n + 5, label="job") == (5, "")
        for push in [host.start("hotstart", "push", "--json") for host in hosts[:2]]:
            output, errors = push.communicate(timeout=120)
            assert (push.returncode, errors) == (0, "")
            assert counts(json.loads(output)) == {"copied": 6}
        assert (hub.commits, hub.conflicts) == (2, 1)
        assert len(hub.uploaded) == len(set(hub.uploaded))
        assert counts(hosts[2].report("pull", "--label", "job")) == {"copied": 11}
        assert hosts[2].kernels() == list(range(10))


def test_a_push_that_fails_says_why_and_counts_nothing_as_copied(hub, tmp_path):
    host = host_of(hub, tmp_path / "a", HF_TOKEN="hf_wrong").fill(range(18, 22))
    report = host.report("push", status=1)
    assert counts(report) == {"present": 2, "failed": 2}
    assert "401" in report["problems"][0]["reason"]
    assert "hf_wrong" not in str(report)

    (tmp_path / "huggingface_hub.py").write_text("raise ImportError('it is not installed')")
    host.environment["PYTHONPATH"] = str(tmp_path)
    assert "pip install 'hotstart[hub]'" in host.refusal("push")
    assert hub.commits == 0


def test_a_refused_upload_is_explained_without_its_signed_address(hub, tmp_path):
    def refuse_uploads(request):
        return refusal(403) if request.command == "PUT" else hub.answer_as_cdn(request)

    hub.cdn = hub.enter_context(listening(refuse_uploads))
    hub.signature = "signature=sesame"
    errors = host_of(hub, tmp_path / "a", HF_TOKEN=TOKEN).fill(range(20, 40)).refusal("push")
    assert "403 Forbidden" in errors
    assert "sesame" not in errors


def test_a_wheels_command_pushes_with_the_python_that_it_is_installed_for(hub, tmp_path):
    built = Path(shutil.which("hotstart")).parent
    installed = tmp_path / "lib/python3.99/site-packages/hotstart/_bin"
    shutil.copytree(built, installed)
    python = tmp_path / "bin/python3.99"
    python.parent.mkdir()
    python.write_text("#!/bin/sh\necho it is mine >&2; exit 3\n")
    python.chmod(0o755)
    done = host_of(hub, tmp_path / "a").fill([50]).run(installed / "hotstart", "push")
    assert done.returncode == 1
    assert f"{python} ended with status 3. it is mine" in done.stderr
