"""Reads files from a model repo on the Hugging Face Hub."""

from __future__ import annotations

import hashlib
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

if TYPE_CHECKING:
    from email.message import Message

# For a connection, or for progress. It is generous because a miss can cost an hour.
_TIMEOUT_SECONDS = 10.0
# A model has dozens of graphs, which should not each wait for a Hub that is down.
_PAUSE_SECONDS = 60.0
_MOST_REDIRECTS = 5

_paused_until: dict[str, float] = {}


class _Response(NamedTuple):
    status: int
    headers: Message
    body: bytes


class Repo:
    def __init__(self, endpoint: str, name: str) -> None:
        self.name = name
        self.url = f"{endpoint.rstrip('/')}/{quote(name)}/resolve/main/"

    def read(self, path: str) -> bytes | None:
        """The file, or None if the repo has none. Raises OSError for any other outcome."""
        try:
            return self._read(path)
        except OSError:
            _paused_until[self.url] = time.monotonic() + _PAUSE_SECONDS
            raise

    def _read(self, path: str) -> bytes | None:
        url, home = self.url + quote(path), urlsplit(self.url)
        digest = None
        for _ in range(_MOST_REDIRECTS + 1):
            place = urlsplit(url)
            if place.scheme not in {"https", home.scheme} & {"https", "http"}:
                raise OSError(f"will not read {path} over {place.scheme or 'no protocol'}")
            # Large files come from another host, which must not see the token.
            at_home = place[:2] == home[:2]
            status, headers, body = _get(url, _token() if at_home else "")
            if match := re.fullmatch(r'"?([0-9a-f]{64})"?', headers.get("X-Linked-Etag", "")):
                digest = match[1]

            if status in (301, 302, 303, 307, 308):
                url = urljoin(url, headers.get("Location", ""))
            elif status == 200:
                if digest is not None and hashlib.sha256(body).hexdigest() != digest:
                    raise OSError(f"{path} does not match its checksum")
                return body
            else:
                code = headers.get("X-Error-Code", "")
                if at_home and status == 404 and code in ("", "EntryNotFound"):
                    return None
                advice = "; check the repo's name and HF_TOKEN" if status in (401, 403, 404) else ""
                raise OSError(f"HTTP {status} {code}".rstrip() + advice)
        raise OSError(f"too many redirects for {path}")


def find_repo(default: str | None) -> Repo | None:
    """The repo that optimum-neuron would read, else `default`; None if the Hub is off or down."""
    if _is_on("HF_HUB_OFFLINE"):
        return None
    name = (
        os.environ.get("CUSTOM_CACHE_REPO")
        or _text_of(_home() / "optimum_neuron_custom_cache")
        or default
    )
    if not name:
        return None
    repo = Repo(os.environ.get("HF_ENDPOINT") or "https://huggingface.co", name)
    return None if time.monotonic() < _paused_until.get(repo.url, 0) else repo


def _get(url: str, token: str) -> _Response:
    import http.client
    import urllib.request

    from hotstart.adapters._neuron.paced_http import PacedHandler

    # Without the usual handlers, a redirect or an error comes back as a response.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(PacedHandler())
    headers = {"User-Agent": "hotstart"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        request = urllib.request.Request(url, headers=headers)
        with opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
            return _Response(response.status, response.headers, response.read())
    except (http.client.HTTPException, ValueError) as error:
        # Only its kind: the text can hold a signed URL.
        raise OSError(f"the exchange failed with {type(error).__name__}") from None


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").upper() in ("1", "ON", "YES", "TRUE")


def _token() -> str:
    if _is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"):
        return ""
    token = (
        os.environ.get("HF_TOKEN")
        or os.environ.get("HUGGING_FACE_HUB_TOKEN")
        or _text_of(Path(os.environ.get("HF_TOKEN_PATH") or _home() / "token"))
    ).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise OSError("the token has a character that no token has; check HF_TOKEN")
    return token


def _home() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(os.environ.get("HF_HOME") or f"{caches}/huggingface"))


def _text_of(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
