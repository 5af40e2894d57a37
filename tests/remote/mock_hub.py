"""A stand-in for the Hugging Face Hub, with one repository, and for its CDN on another port.

It speaks as much as huggingface_hub needs for a commit through Git LFS.
"""

import base64
import contextlib
import hashlib
import http.server
import json
import re
import threading
import urllib.parse

TOKEN = "hf_letmein"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = self.server.answer(self)
        if isinstance(body, dict):
            headers, body = (
                {**headers, "Content-Type": "application/json"},
                json.dumps(body).encode(),
            )
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = serve


@contextlib.contextmanager
def listening(answer, port=0):
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler, False) as server:
        server.answer, server.request_queue_size = answer, 128
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def refusal(status, code=None, **headers):
    return status, ({"X-Error-Code": code} if code else {}) | headers, {"error": code or "refused"}


def ranged(request, data, headers):
    span = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
    if not span:
        return 200, headers, data
    part = data[int(span[1]) : int(span[2]) + 1]
    return 206 if part else 416, headers, part


class Hub(contextlib.ExitStack):
    def __init__(self, kind="model", revision="main"):
        super().__init__()
        self.kind, self.revision = kind, revision
        self.repository = "datasets/owner/repo" if kind == "dataset" else "owner/repo"
        self.private = False
        self.lock = threading.Lock()
        self.files = {}  # By path: the digest of the content, and whether it is in LFS.
        self.blobs = {}
        self.commits = self.conflicts = 0
        self.signature = 0  # A CDN address works until this changes.
        self.resolved, self.uploaded, self.cdn_tokens, self.refreshes = [], [], [], []
        self.before_resolve = self.before_commit = lambda: None  # They may return an answer.
        self.endpoint = self.enter_context(listening(self.answer))
        self.cdn = self.enter_context(listening(self.answer_as_cdn))

    @property
    def head(self):
        return f"{self.commits + 1:040x}"

    def alter(self, suffix, change):
        (digest,) = [digest for path, (digest, _) in self.files.items() if path.endswith(suffix)]
        self.blobs[digest] = change(self.blobs[digest])

    def answer(self, request):
        path = request.path.split("?")[0]
        revision = urllib.parse.quote(self.revision, safe="")
        api = f"/api/{self.kind}s/owner/repo"
        authorized = request.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path == "/oauth/token":
            return self.refresh(urllib.parse.parse_qs(request.body.decode()))
        if not authorized and (self.private or request.command not in ("GET", "HEAD")):
            return refusal(401, "RepoNotFound" if self.private else None)
        if path.startswith("/api/resolve-cache/"):
            return ranged(request, self.blobs[path.rsplit("/", 1)[1]], {})
        if found := re.fullmatch(f"/{self.repository}/resolve/([^/]+)/(.+)", path):
            if found[1] != revision:
                return refusal(404, "RevisionNotFound")
            return self.before_resolve() or self.resolve(found[2], request)
        if path == f"{api}/preupload/{revision}":
            return self.preupload(json.loads(request.body)["files"])
        if path == f"/{self.repository}.git/info/lfs/objects/batch":
            return self.batch(json.loads(request.body)["objects"])
        if path == f"{api}/commit/{revision}":
            return self.before_commit() or self.commit(*map(json.loads, request.body.splitlines()))
        return refusal(404, "RepoNotFound")

    def resolve(self, path, request):
        with self.lock:
            self.resolved.append(path)
            commit = {"X-Repo-Commit": self.head}
            if path not in self.files:
                return refusal(404, "EntryNotFound", **commit)
            digest, in_lfs = self.files[path]
        if in_lfs and self.cdn:
            # The address serves only the range that was asked for, if one was.
            signed = f"{self.signature}&{request.headers.get('Range', '')}"
            return 302, {"Location": f"{self.cdn}/{digest}?{signed}", **commit}, b""
        return 307, {"Location": f"/api/resolve-cache/{digest}", **commit}, b""

    def refresh(self, fields):
        """Each token for that serves once."""
        self.refreshes.append(fields)
        if fields["refresh_token"] != [f"refresh{len(self.refreshes)}"]:
            return 400, {}, {"error": "invalid_grant"}
        successor = f"refresh{len(self.refreshes) + 1}"
        return 200, {}, {"access_token": TOKEN, "refresh_token": successor, "expires_in": 10**7}

    def preupload(self, files):
        for file in files:
            file |= {"uploadMode": "lfs" if file["size"] > 1000 else "regular"}
        return 200, {}, {"files": [file | {"shouldIgnore": False} for file in files]}

    def batch(self, objects):
        for item in objects:
            if item["oid"] not in self.blobs:
                item["actions"] = {"upload": {"href": f"{self.cdn}/{item['oid']}?{self.signature}"}}
        return 200, {}, {"objects": objects}

    def commit(self, header, *operations):
        with self.lock:
            if header["value"].get("parentCommit", self.head) != self.head:
                self.conflicts += 1
                return refusal(412)
            for operation in operations:
                file, in_lfs = operation["value"], operation["key"] == "lfsFile"
                digest = file["oid"] if in_lfs else self.keep(base64.b64decode(file["content"]))
                assert digest in self.blobs
                self.files[file["path"]] = digest, in_lfs
            self.commits += 1
            url = f"{self.endpoint}/{self.repository}/commit/{self.head}"
            return 200, {}, {"commitUrl": url, "commitOid": self.head}

    def keep(self, data):
        digest = hashlib.sha256(data).hexdigest()
        self.blobs[digest] = data
        return digest

    def answer_as_cdn(self, request):
        self.cdn_tokens.append(request.headers.get("Authorization"))
        digest, signature = request.path[1:].split("?")
        signature, _, span = signature.partition("&")
        if signature != str(self.signature) or span not in ("", request.headers.get("Range")):
            return refusal(403)
        if request.command == "PUT":
            self.uploaded.append(self.keep(request.body))
            return 200, {}, b""
        return ranged(request, self.blobs[digest], {})
