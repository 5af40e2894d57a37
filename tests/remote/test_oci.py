"""`oci://` on Debian's registry. Its token service and its blob storage are mocks."""

import base64
import contextlib
import http.client
import json
import os
import time
import urllib.parse

import pytest
import servers
from hosts import Host, counts
from mock_hub import listening, ranged
from signing import Signer

PASSWORD = "open/sesame"
BASIC = base64.b64encode(f"user:{PASSWORD}".encode()).decode()
WRONG = {"auth": "eDp5"}
HTPASSWD = "user:$2b$04$J1hAzkrTGOrzG5FoBh3GNu/ZJ9hAlsTpgl31ZGoCSwS64mUEnXUSm"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def send(server, method, path, body=None, headers=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request(method, path, body, headers or {"Accept": MANIFEST})
        response = connection.getresponse()
        kept = {name: value for name, value in response.getheaders() if name != "Content-Length"}
        return response.status, kept, response.read()


class Gate(contextlib.ExitStack):
    """Stands before the registry, with a repository of its own there."""

    def __init__(self, server, repository):
        super().__init__()
        self.server, self.base, self.asked = server, f"/v2/{repository}", []
        self.intercept = lambda request: None  # It may return an answer.
        self.url = (
            self.enter_context(listening(self.answer)).replace("http", "oci") + f"/{repository}"
        )

    def answer(self, request):
        self.asked.append((request.command, request.path.removeprefix(self.base)))
        return self.intercept(request) or self.forward(request)

    def forward(self, request):
        return send(self.server, request.command, request.path, request.body, dict(request.headers))

    def get(self, path):
        return json.loads(send(self.server, "GET", self.base + path)[2])

    def layer(self, number):
        """The file in which the registry keeps that layer of the shared tag."""
        digest = self.get("/manifests/hotstart")["layers"][number]["digest"].removeprefix("sha256:")
        (file,) = self.server.directory.glob(f"data/**/blobs/**/{digest}/data")
        return file

    def delete_tag(self, tag):
        path = f"{self.base}/manifests/"
        digest = send(self.server, "GET", path + tag)[1]["Docker-Content-Digest"]
        assert send(self.server, "DELETE", path + digest)[0] == 202

    def moves_tag(self, request):
        return (request.command, request.path) == ("PUT", f"{self.base}/manifests/hotstart")


@pytest.fixture(scope="module")
def registry():
    with servers.start("registry") as server:
        yield server


@pytest.fixture
def gate(registry):
    with Gate(registry, f"team/{os.urandom(4).hex()}") as gate:
        yield gate


def zero(file):
    file.write_bytes(bytes(file.stat().st_size))


def lose(gate, file):
    assert send(gate.server, "DELETE", f"{gate.base}/blobs/sha256:{file.parent.name}")[0] == 202


def configure_docker(home, config):
    (home / ".docker").mkdir(exist_ok=True)
    text = config if isinstance(config, str) else json.dumps(config, indent=1)
    (home / ".docker/config.json").write_text(text, encoding="utf-8-sig", newline="\r\n")


def test_a_job_reads_the_index_once_and_then_only_its_own_entries(gate, tmp_path):
    writer = Host(tmp_path / "a", remote=gate.url)
    assert writer.job(10) == (10, "")
    assert gate.asked == [("GET", "/manifests/hotstart")]
    assert counts(writer.report("push")) == {"copied": 10}
    assert counts(writer.fill(range(10, 20)).report("push")) == {"copied": 10, "present": 10}
    gate.asked.clear()
    assert counts(writer.report("push")) == {"present": 20}
    assert {method for method, _ in gate.asked} == {"GET", "HEAD"}

    ranges = []
    gate.intercept = lambda request: ranges.append("Range" in request.headers)
    assert Host(tmp_path / "b", remote=gate.url).job(8, 12) == (0, "")
    assert ranges == [False, False, True, True, True, True]
    assert Host(tmp_path / "c", remote=gate.url + ":other").job(1) == (1, "")


def test_a_push_that_overwrites_another_mends_that(gate, tmp_path):
    first, second, reader = (Host(tmp_path / name, remote=gate.url) for name in "abc")
    assert first.job(0, 5, label="job") == second.job(5, 10, label="job") == (5, "")

    def let_the_second_come_and_go(request):
        if gate.moves_tag(request):
            gate.intercept = lambda request: None
            reports.append(counts(second.report("push")))

    reports, gate.intercept = [], let_the_second_come_and_go
    assert [counts(first.report("push"))] == reports == [{"copied": 6}]
    assert sum(path == "/manifests/hotstart" for method, path in gate.asked if method == "PUT") == 3
    assert counts(reader.report("pull", "--label", "job")) == {"copied": 11}
    assert reader.kernels() == list(range(10))


def test_many_pushes_at_once_lose_nothing(registry, tmp_path):
    hosts = [Host(tmp_path / str(n), remote=registry.url) for n in range(7)]
    for n, host in enumerate(hosts[:6]):
        assert host.job(3 * n, 3 * n + 3, label="job") == (3, "")
    for push in [host.start("hotstart", "push") for host in hosts[:6]]:
        assert (push.communicate(timeout=120)[1], push.returncode) == ("", 0)
    assert counts(hosts[6].report("pull", "--label", "job")) == {"copied": 19}
    assert hosts[6].kernels() == list(range(18))


def test_a_blob_that_another_push_is_writing_too_is_waited_for(gate, tmp_path):
    answers = [
        (400, {}, {"errors": [{"code": c}]}) for c in ("DIGEST_INVALID", "MANIFEST_BLOB_UNKNOWN")
    ]
    gate.intercept = lambda request: gate.moves_tag(request) and answers and answers.pop()
    assert counts(Host(tmp_path / "a", remote=gate.url).fill([0]).report("push")) == {"copied": 1}
    assert answers == []


def test_the_next_push_finishes_those_that_were_cut_short(gate, tmp_path):
    gate.intercept = lambda request: (
        gate.moves_tag(request) and (403, {}, {"errors": [{"code": "DENIED"}]})
    )
    for n in range(2):
        assert "DENIED" in Host(tmp_path / str(n), remote=gate.url).fill([n]).refusal("push")

    def one_tag_a_page(request):
        path, _, last = request.path.partition("?last=")
        if not path.endswith("/tags/list"):
            return None
        tags = [tag for tag in sorted(gate.get("/tags/list")["tags"]) if tag > last]
        link = {"Link": f'<{path}?last={tags[0]}>; rel="next"'} if tags[1:] else {}
        return 200, link, {"tags": tags[:1]}

    gate.intercept = one_tag_a_page
    Host(tmp_path / "2", remote=gate.url).fill([2]).report("push")
    assert Host(tmp_path / "reader", remote=gate.url).job(3) == (0, "")


def test_the_tags_of_pushes_may_be_deleted_and_their_garbage_collected(tmp_path):
    with servers.start("registry") as server, Gate(server, "kernels") as gate:
        writer = Host(tmp_path / "a", remote=gate.url)
        for end in (2, 4):
            writer.job(end, label="job")
            writer.report("push")
        for tag in set(gate.get("/tags/list")["tags"]) - {"hotstart"}:
            gate.delete_tag(tag)
        log = servers.run("docker-registry", "garbage-collect", server.directory / "config.yml")
        assert "blob eligible for deletion" in log
        assert counts(Host(tmp_path / "b", remote=gate.url).report("pull")) == {"copied": 5}


def test_a_tag_of_another_kind_is_neither_read_nor_overwritten(gate, tmp_path):
    host = Host(tmp_path / "a", remote=gate.url).fill([0])
    host.report("push")
    image = gate.get("/manifests/hotstart")
    image["config"]["mediaType"] = "application/vnd.oci.image.config.v1+json"
    path = f"{gate.base}/manifests/latest"
    assert send(gate.server, "PUT", path, json.dumps(image), {"Content-Type": MANIFEST})[0] == 201
    assert "it is an image" in host.refusal("push", "--remote", gate.url + ":latest")
    assert gate.get("/manifests/latest") == image


def test_damage_is_a_miss_that_a_push_mends(gate, tmp_path):
    Host(tmp_path / "a", remote=gate.url).fill(range(40, 43)).report("push")
    pack = gate.layer(1)
    zero(pack)
    mender = Host(tmp_path / "b", remote=gate.url)
    compiles, errors = mender.job(40, 43)
    assert (compiles, errors.count("\n"), "is damaged" in errors) == (3, 1, True)
    assert counts(mender.report("push", "--replace")) == {"copied": 3}
    assert Host(tmp_path / "c", remote=gate.url).job(40, 43) == (0, "")
    assert pack.parent.name not in str(gate.get("/manifests/hotstart"))


def test_the_host_that_pushed_a_damaged_pack_can_mend_it_too(gate, tmp_path):
    writer = Host(tmp_path / "a", remote=gate.url).fill(range(3))
    writer.report("push")
    zero(gate.layer(1))
    writer.report("push", "--replace")
    assert Host(tmp_path / "b", remote=gate.url).job(3) == (0, "")


def test_a_lost_pack_stops_no_push_and_its_entries_are_sent_again(gate, tmp_path):
    writer = Host(tmp_path / "a", remote=gate.url).fill(range(2))
    writer.report("push")
    lose(gate, gate.layer(1))
    assert counts(Host(tmp_path / "b", remote=gate.url).fill([2]).report("push")) == {"copied": 1}
    assert counts(writer.report("push")) == {"copied": 2}
    assert Host(tmp_path / "c", remote=gate.url).job(3) == (0, "")


@pytest.mark.parametrize("is_lost", [False, True])
def test_the_advice_for_a_broken_index_works(gate, tmp_path, is_lost):
    writer = Host(tmp_path / "a", remote=gate.url).fill(range(3))
    writer.report("push")
    lose(gate, gate.layer(0)) if is_lost else zero(gate.layer(0))
    assert "Delete it, or end the URL with another :tag" in writer.refusal("push")
    assert counts(writer.report("push", "--remote", gate.url + ":other")) == {"copied": 3}
    gate.delete_tag("hotstart")
    assert "is left out" in writer.refusal("push", status=0)
    assert Host(tmp_path / "b", remote=gate.url).job(3) == (0, "")


def test_a_password_comes_from_the_config_or_a_helper_and_goes_over_tls(tmp_path):
    (tmp_path / "users").write_text(HTPASSWD)
    auth = {"htpasswd": {"realm": "kernels", "path": str(tmp_path / "users")}}
    with servers.start("registry", tls=True, auth=auth) as server:
        name = f"127.0.0.1:{server.port}"
        helper = tmp_path / "docker-credential-ours"
        helper.write_text(
            f'#!/bin/sh\nif [ "$1 $(cat)" = "get {name}" ]\n'
            f"""then echo '{json.dumps({"Username": "user", "Secret": PASSWORD})}'\n"""
            "else echo credentials not found in native keychain; exit 1; fi\n"
        )
        helper.chmod(0o755)
        (tmp_path / "docker-credential-broken").write_text("#!/bin/sh\necho sesame; exit 3\n")
        (tmp_path / "docker-credential-broken").chmod(0o755)
        host = Host(tmp_path / "a", remote=server.url, **server.environment)
        host.environment["PATH"] += f":{tmp_path}"
        ours = {f"{name}/team": {"auth": BASIC}}
        for n, config in enumerate(
            [
                {"auths": {name: {"auth": BASIC}, "other": WRONG}},
                {"auths": {f"https://{name}/v2/": {"username": "user", "password": PASSWORD}}},
                {"auths": {name: {}, f"https://{name}": {"auth": BASIC}}},
                {"auths": {f"{name}{path}": WRONG for path in ("", "/a", "/team/k")} | ours},
                {"credsStore": "ours"},
                {"credsStore": "broken", "credHelpers": {name: "ours"}},
            ]
        ):
            configure_docker(tmp_path, config)
            assert host.fill([n]).report("push")["copied"] == 1
        for n, (config, cause) in enumerate(
            [
                ("", f"docker login {name}"),
                ({"auths": {"other": {"auth": BASIC}}}, "UNAUTHORIZED"),
                ({"auths": {name: {"username": "user", "password": "sesame"}}}, "UNAUTHORIZED"),
                ('{"auths": "sesame', "config.json: it is not a JSON object"),
                ({"auths": {name: {"auth": "user:sesame"}}}, "not in base64"),
                ({"credsStore": "absent"}, "docker-credential-absent, which Docker's"),
                ({"credsStore": "broken"}, "exited with 3"),
            ],
            start=10,
        ):
            configure_docker(tmp_path, config)
            compiles, errors = host.job(n, n + 1)
            assert (compiles, errors.count("\n")) == (1, 1)
            assert cause in errors
            assert "sesame" not in errors
        host.environment["DOCKER_CONFIG"] = str(tmp_path / ".docker/config.json")
        assert "must name the folder" in host.refusal("push")


def test_tokens_are_fetched_for_what_is_needed_and_stay_with_the_registry(tmp_path):
    signer, scopes, downloads = Signer(tmp_path), [], []

    def grant(request):
        query = request.body.decode() or request.path.partition("?")[2]
        fields = urllib.parse.parse_qs(query)
        scopes.append(fields["scope"][0].split()[0])
        login = request.headers["Authorization"] or fields.get("refresh_token", [None])[0]
        if login not in (None, f"Basic {BASIC}", "identity"):
            return 401, {}, {"details": "sesame is wrong"}
        actions = ["pull", "push"] if login else ["pull"]
        claims = {"iss": "test", "aud": fields["service"][0], "exp": int(time.time()) + 600}
        claims["access"] = [{"type": "repository", "name": "team/kernels", "actions": actions}]
        return 200, {}, {"access_token" if request.body else "token": signer.sign(claims)}

    def download(request):
        downloads.append(request.headers["Authorization"])
        return ranged(request, (server.directory / f"data{request.path}").read_bytes(), {})

    with contextlib.ExitStack() as stack:
        realm, storage = (stack.enter_context(listening(each)) for each in (grant, download))
        token = {"realm": realm + "/token", "service": "our registry", "issuer": "test"}
        sections = {"auth": {"token": token | {"rootcertbundle": str(signer.certificate)}}}
        sections["middleware"] = {
            "storage": [{"name": "redirect", "options": {"baseurl": storage}}]
        }
        server = stack.enter_context(servers.start("registry", **sections))
        name = f"127.0.0.1:{server.port}"

        writer = Host(tmp_path / "a", remote=server.url).fill(range(5))
        assert "docker login" in writer.refusal("push")
        configure_docker(tmp_path, {"auths": {name: WRONG}})
        assert "cannot get a token" in (errors := writer.refusal("push"))
        assert "sesame" not in errors
        scopes.clear()
        configure_docker(tmp_path, {"auths": {name: {"auth": BASIC}}})
        assert writer.report("push")["copied"] == 5
        configure_docker(tmp_path, {"auths": {name: {"identitytoken": "identity"}}})
        assert writer.fill([5]).report("push")["copied"] == 1
        assert set(scopes) == {"repository:team/kernels:pull,push"}

        before = server.process.log.read_text().count('"GET /v2/team/kernels/blobs/')
        reader = Host(tmp_path / "b", remote=server.url, DOCKER_CONFIG=tmp_path / "none")
        assert reader.job(5) == (0, "")
        assert scopes[-1] == "repository:team/kernels:pull"
        assert set(downloads) == {None}
        # One for the index, and one for the pack.
        assert server.process.log.read_text().count('"GET /v2/team/kernels/blobs/') == before + 2


def test_a_token_service_without_oauth_is_asked_for_each_scope_apart(gate, tmp_path):
    def grant(request):
        if request.command == "POST":
            return 404, {}, b""
        fields = urllib.parse.parse_qs(request.path.partition("?")[2])
        asked.append((request.headers["Authorization"], fields["scope"][1:]))
        return 200, {}, {"token": "granted"}

    asked, realm = [], gate.enter_context(listening(grant))
    challenge = {"WWW-Authenticate": f'Bearer realm="{realm}",scope="a:b:pull c:d:pull"'}
    gate.intercept = lambda request: (
        request.headers["Authorization"] != "Bearer granted" and (401, challenge, b"")
    )
    login = {"auth": BASIC, "identitytoken": "identity"}
    configure_docker(tmp_path, {"auths": {gate.url.split("/")[2]: login}})
    assert Host(tmp_path / "a", remote=gate.url).job(1) == (1, "")
    assert asked == [(f"Basic {BASIC}", ["a:b:pull", "c:d:pull"])]


def test_only_the_registry_itself_can_ask_for_a_login(gate, tmp_path):
    def demand(request):
        asked.append(request.path)
        return 401, {"WWW-Authenticate": f'Bearer realm="{other}/token"'}, b""

    asked, other = [], gate.enter_context(listening(demand))
    gate.intercept = lambda request: (307, {"Location": other + "/moved"}, b"")
    configure_docker(tmp_path, {"auths": {gate.url.split("/")[2]: {"auth": BASIC}}})
    errors = Host(tmp_path / "a", remote=gate.url).refusal("pull")
    assert f"status 401. That is from {other}" in errors
    assert asked == ["/moved"]


def test_only_loopback_is_spoken_to_without_tls(gate, tmp_path):
    # To libcurl alone, a name below localhost is this machine.
    def elsewhere(url):
        return url.replace("127.0.0.1", "other.localhost")

    with listening(lambda request: asked.append(request.path)) as other:
        asked, other, host = [], elsewhere(other), Host(tmp_path / "a", remote=gate.url)
        assert "https://other.localhost" in host.refusal("pull", "--remote", elsewhere(gate.url))
        assert gate.asked == []
        for answer in [
            (401, {"WWW-Authenticate": f'Bearer realm="{other}"'}, b""),
            (307, {"Location": other}, b""),
        ]:
            gate.intercept = lambda request, answer=answer: answer
            assert "has no TLS" in host.refusal("pull")
        assert asked == []


def test_a_token_that_has_ended_is_replaced(gate, tmp_path):
    def accept_each_token_once(request):
        if request.path.startswith("/token"):
            issued.append(f"t{len(issued)}")
            return 200, {}, {"token": issued[-1], "expires_in": 3600}
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token in set(issued) - used:
            return used.add(token)
        realm = f"http://{request.headers['Host']}/token"
        return 401, {"WWW-Authenticate": f'Bearer scope="a:b:pull,push",realm="{realm}"'}, b""

    Host(tmp_path / "a", remote=gate.url).fill(range(3)).report("push")
    issued, used, gate.intercept = [], set(), accept_each_token_once
    assert Host(tmp_path / "b", remote=gate.url).job(3) == (0, "")
    assert len(issued) == 5
