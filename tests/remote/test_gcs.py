"""`gs://` on an emulator, and on mocks of the bucket, token services and the metadata server."""

import contextlib
import json
import sys
import time
import urllib.parse

import pytest
import servers
from hosts import JOB, Host, counts
from mock_gcs import Bucket
from mock_hub import listening
from signing import Signer

STORAGE = "https://www.googleapis.com/auth/devstorage.read_write"
PLATFORM = "https://www.googleapis.com/auth/cloud-platform"
METADATA = "/computeMetadata/v1/instance/service-accounts/default/token"
USER = {"refresh_token": "sesame", "client_id": "gcloud", "client_secret": "sesame"}


class Google(contextlib.ExitStack):
    """Each token is a word for the way in which it was got."""

    def __init__(self, directory):
        super().__init__()
        self.directory, self.bucket, self.asked = directory, Bucket(), []
        self.machine_token = "machine"
        self.storage = self.enter_context(listening(self.bucket.answer))
        self.services = self.enter_context(listening(self.answer))

    def answer(self, request):
        path = request.path
        if path in ("/", METADATA):
            assert request.headers["Metadata-Flavor"] == "Google"
            token = {"access_token": self.machine_token, "expires_in": 3599}
            return 200 if self.machine_token else 404, {"Metadata-Flavor": "Google"}, token
        if path == "/subject":
            return 200, {}, {"value": request.headers["X-Subject"]}
        if path == "/impersonate":
            self.asked.append(json.loads(request.body))
            token = request.headers["Authorization"].removeprefix("Bearer ") + "-as-another"
            return 200, {}, {"accessToken": token, "expireTime": "2100-01-01T00:00:00Z"}
        form = dict(urllib.parse.parse_qsl(request.body.decode()))
        self.asked.append(form)
        if "revoked" in form.values():
            return 400, {}, {"error": "invalid_grant", "error_description": "sesame is revoked"}
        return 200, {}, {"access_token": form["grant_type"].split(":")[-1], "expires_in": 3599}

    def host(self, account=None, **variables):
        if account is not None:
            text = account if isinstance(account, str) else json.dumps(account, indent=1)
            file = self.directory / "account.json"
            file.write_text(text, encoding="utf-8-sig", newline="\r\n")
            variables.setdefault("GOOGLE_APPLICATION_CREDENTIALS", file)
        usual = {"remote": f"gs://bucket/team?endpoint={self.storage}"}
        usual |= {"GCE_METADATA_HOST": self.services.removeprefix("http://"), "NO_GCE_CHECK": ""}
        return Host(self.directory / "cache", **(usual | variables))

    def token_of(self, host):
        self.bucket.headers.clear()
        host.report("pull")
        (header,) = {headers["Authorization"] for headers in self.bucket.headers}
        return header and header.removeprefix("Bearer ")

    def user(self, **fields):
        return {"type": "authorized_user", "token_uri": self.services + "/token", **USER, **fields}

    def workload(self, source, **fields):
        pool = {"audience": "pool", "subject_token_type": "jwt", "credential_source": source}
        return {"type": "external_account", "token_url": self.services + "/sts", **pool, **fields}


@pytest.fixture
def google(tmp_path):
    with Google(tmp_path) as google:
        yield google


def test_hosts_share_entries_through_the_emulator(tmp_path):
    with servers.start("gcs_emulator") as server:
        variables = {
            "remote": "gs://bucket/a%20b",
            "STORAGE_EMULATOR_HOST": f"127.0.0.1:{server.port}",
        }
        compiles, errors = Host(tmp_path / "a", **variables).job(3)
        assert (compiles, errors.count("\n"), "conditional writes" in errors) == (3, 1, True)
        assert Host(tmp_path / "b", **variables).job(3) == (0, "")
        puller = Host(tmp_path / "c", **variables)
        puller.report("pull")
        assert puller.kernels() == [0, 1, 2]


def test_cold_hosts_compile_each_key_once(google, tmp_path):
    remote = f"gs://bucket?endpoint={google.storage}"
    hosts = [Host(tmp_path / str(n), remote=remote) for n in range(4)]
    jobs = [host.start(sys.executable, "-c", JOB, 5) for host in hosts]
    outputs, errors = zip(*(job.communicate(timeout=120) for job in jobs), strict=True)
    assert (sum(map(int, outputs)), "".join(errors)) == (5, "")
    assert counts(hosts[0].fill([9]).report("push")) == {"copied": 1, "present": 5}


def test_each_source_outranks_those_after_it(google, tmp_path):
    assert google.token_of(google.host(NO_GCE_CHECK="true")) is None
    assert google.token_of(google.host()) == "machine"
    gcloud = tmp_path / ".config/gcloud/application_default_credentials.json"
    gcloud.parent.mkdir(parents=True)
    gcloud.write_text(json.dumps(google.user(quota_project_id="ours")))
    assert google.token_of(google.host()) == "refresh_token"
    assert google.asked == [{"grant_type": "refresh_token", **USER}]
    assert google.bucket.headers[0]["X-Goog-User-Project"] == "ours"
    assert google.token_of(google.host(CLOUDSDK_CONFIG=tmp_path)) == "machine"
    (tmp_path / "pod").write_text("sesame\n")
    workload = google.workload({"file": str(tmp_path / "pod")})
    assert google.token_of(google.host(workload)) == "token-exchange"
    assert google.asked[-1] == {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "audience": "pool",
        "scope": STORAGE,
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "subject_token": "sesame",
        "subject_token_type": "jwt",
    }


def test_a_service_account_proves_itself_with_its_key(google, tmp_path):
    signer = Signer(tmp_path)
    account = {"type": "service_account", "client_email": "job@project", "private_key_id": "first"}
    account |= {"private_key": signer.key.read_text(), "token_uri": google.services + "/token"}
    assert google.token_of(google.host(account)) == "jwt-bearer"
    header, claims = signer.verify(google.asked[0]["assertion"])
    assert header == {"alg": "RS256", "typ": "JWT", "kid": "first"}
    assert claims.pop("iat") <= time.time() < claims.pop("exp")
    audience = "https://oauth2.googleapis.com/token"
    assert claims == {"iss": "job@project", "scope": STORAGE, "aud": audience}


def test_an_account_may_act_as_another(google):
    another = {"service_account_impersonation_url": google.services + "/impersonate"}
    source = {"url": google.services + "/subject", "headers": {"X-Subject": "sesame"}}
    source["format"] = {"type": "json", "subject_token_field_name": "value"}
    token = google.token_of(google.host(google.workload(source, **another)))
    assert token == "token-exchange-as-another"
    assert (google.asked[0]["subject_token"], google.asked[0]["scope"]) == ("sesame", PLATFORM)

    user = google.user(type="external_account_authorized_user", token_url=google.services + "/sts")
    wrapper = {"type": "impersonated_service_account", "source_credentials": user, **another}
    token = google.token_of(google.host(wrapper | {"delegates": ["between"]}))
    assert token == "refresh_token-as-another"
    assert google.asked[-1] == {"scope": [STORAGE], "delegates": ["between"]}


def test_a_source_that_fails_is_one_warning_and_the_next_is_not_tried(google):
    key = {"type": "service_account", "client_email": "job@project", "private_key": "sesame"}
    key["token_uri"] = google.services + "/token"
    cases = {
        "not a JSON object": {"account": '{"private_key": "sesame'},
        "'gdch' is not supported": {"account": {"type": "gdch"}},
        "has no refresh_token": {"account": google.user(refresh_token=7)},
        "not an RSA key": {"account": key},
        "status 400. invalid_grant": {"account": google.user(refresh_token="revoked")},
        "has no TLS": {"account": google.user(token_uri="ftp://127.0.0.1/token")},
        "neither a file nor a url": {"account": google.workload({"executable": {}})},
        "absent, or cannot be read": {"GOOGLE_APPLICATION_CREDENTIALS": '{"key": "sesame"}'},
    }
    for number, (cause, arguments) in enumerate(cases.items()):
        compiles, errors = google.host(**arguments).job(number, number + 1)
        assert (compiles, errors.count("\n")) == (1, 1)
        assert cause in errors
        assert "sesame" not in errors
    assert google.bucket.headers == []


def test_a_token_that_is_refused_is_replaced(google):
    def accepts(token):
        google.machine_token = "fresh"
        return token == "fresh"

    google.bucket.accepts = accepts
    assert google.host().job(1) == (1, "")


def test_nothing_but_a_metadata_server_with_an_account_gives_a_token(google):
    impostor = google.enter_context(listening(lambda _: (200, {}, {"access_token": "other"})))
    assert google.token_of(google.host(GCE_METADATA_HOST=impostor.removeprefix("http://"))) is None
    emulator = {"remote": "gs://bucket", "STORAGE_EMULATOR_HOST": google.storage}
    assert google.token_of(google.host(**emulator)) is None
    # To libcurl alone, a name below localhost is this machine.
    plain = "gs://bucket?endpoint=" + google.storage.replace("127.0.0.1", "other.localhost")
    assert google.token_of(google.host(remote=plain)) is None
    assert google.token_of(google.host(http_proxy=impostor)) == "machine"
    google.machine_token, google.bucket.accepts = None, bool
    assert "No Google credentials were found" in google.host().refusal("pull")


def test_a_bucket_that_is_not_there_is_no_mere_miss(google):
    compiles, errors = google.host(remote=f"gs://absent?endpoint={google.storage}").job(2)
    assert (compiles, errors.count("\n"), "no such bucket" in errors) == (2, 1, True)
