"""A stand-in for one bucket of Cloud Storage, with what the emulator lacks: conditions on
generations, pages, and a check of tokens. As a program it serves the port that it is given."""

import email.utils
import itertools
import json
import sys
import threading
import urllib.parse

from mock_hub import listening

PAGE = 3


class Bucket:
    def __init__(self):
        self.objects = {}  # By name: the headers of a download, and the content.
        self.cached = {}  # Those that Google would go on serving, were the bucket public.
        self.generations = itertools.count(1000)
        self.lock = threading.Lock()
        self.accepts = lambda token: True
        self.headers = []

    def answer(self, request):
        self.headers.append(request.headers)
        path, _, query = request.path.partition("?")
        query = dict(urllib.parse.parse_qsl(query))
        if not self.accepts(request.headers.get("Authorization", "").removeprefix("Bearer ")):
            return 401, {}, {"error": {"message": "Invalid Credentials"}}
        bucket, _, name = path.partition("/storage/v1/b/")[2].partition("/o")
        if bucket != "bucket":
            return 404, {}, b"The specified bucket does not exist."
        with self.lock:
            if path.startswith("/upload/"):
                return self.upload(request, query)
            if not name:
                return self.page(query)
            return self.serve(request.command, urllib.parse.unquote(name[1:]), query)

    def upload(self, request, query):
        if len(request.body) < int(request.headers["Content-Length"]):
            raise ConnectionAbortedError
        headers, _ = self.objects.get(query["name"], ({"X-Goog-Generation": "0"}, None))
        if query.get("ifGenerationMatch") not in (None, headers["X-Goog-Generation"]):
            return 412, {}, {"error": {"errors": [{"reason": "conditionNotMet"}]}}
        generation, now = str(next(self.generations)), email.utils.formatdate(usegmt=True)
        headers = {"X-Goog-Generation": generation, "Last-Modified": now}
        metadata, content = {}, request.body
        if query["uploadType"] == "multipart":
            boundary = request.headers.get_param("boundary").encode()
            _, *parts, end = (b"\r\n" + request.body).split(b"\r\n--" + boundary)
            assert end.startswith(b"--")
            text, content = (part.partition(b"\r\n\r\n")[2] for part in parts)
            metadata = json.loads(text)
        headers["Cache-Control"] = metadata.get("cacheControl", "public, max-age=3600")
        self.objects[query["name"]] = headers, content
        return 200, {}, {"generation": generation}

    def page(self, query):
        names = [name for name in sorted(self.objects) if name.startswith(query["prefix"])]
        names = [name for name in names if name >= query.get("pageToken", "")]
        items = [{"name": name, "size": str(len(self.objects[name][1]))} for name in names[:PAGE]]
        more = {"nextPageToken": names[PAGE]} if len(names) > PAGE else {}
        return 200, {}, {"kind": "storage#objects", **({"items": items} if items else {}), **more}

    def serve(self, method, name, query):
        if name not in self.objects:
            return 404, {}, f"No such object: bucket/{name}".encode()
        if method == "DELETE":
            del self.objects[name]
            self.cached.pop(name, None)
            return 204, {}, b""
        headers, content = self.objects[name]
        if query.get("alt") == "media":
            if "max-age" in headers["Cache-Control"]:
                self.cached.setdefault(name, (headers, content))
            return 200, *self.cached.get(name, (headers, content))
        return 200, {}, {"generation": headers["X-Goog-Generation"]}


if __name__ == "__main__":
    with listening(Bucket().answer, int(sys.argv[1])):
        threading.Event().wait()
