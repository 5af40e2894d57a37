"""Reads files from a model repo on the Hugging Face Hub, through huggingface_hub's session.

Its `hf_hub_download` would not do: it checks no digest, retries for minutes, and writes below
HF_HOME wherever the file is to go.
"""

import contextlib
import hashlib
import os
import re
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

# For a connection or for progress, and for a whole file. They are generous because a miss can cost
# an hour.
_TIMEOUT_SECONDS = 10.0
_DEADLINE_SECONDS = 300.0
# A model has dozens of graphs, which should not each wait for a Hub that is down.
_PAUSE_SECONDS = 60.0

_paused_until: dict[str, float] = {}


def find_repo(default: str | None) -> str | None:
    """The repo that optimum-neuron would read, else `default`; None if the Hub is off or down."""
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        return None
    repo = os.environ.get("CUSTOM_CACHE_REPO") or _saved_repo() or default
    return repo if repo and time.monotonic() >= _paused_until.get(repo, 0) else None


def read(repo: str, path: str) -> bytes | None:
    """The file, or None if the repo has none. Raises OSError for any other outcome."""
    try:
        return _content(_get(repo, path), path)
    except Exception as error:
        _paused_until[repo] = time.monotonic() + _PAUSE_SECONDS
        why = str(error) if type(error) is OSError else f"{type(error).__name__}: {error}"
        raise OSError(re.sub(r"\?\S+", "", why)) from None  # A URL's query may be its signature.


def _get(repo: str, path: str) -> Any:
    try:
        from huggingface_hub import constants, get_session, get_token, hf_hub_url
    except ImportError as error:
        raise OSError(f"{error}; install it with pip install 'hotstart[hub]'") from None
    url, session, response = hf_hub_url(repo, path), get_session(), Future[Any]()

    def ask() -> None:
        try:
            token = None if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else get_token()
            if token and not re.fullmatch(r"[!-~]+", token):  # An error would quote it.
                raise OSError("the token has a character that no token has; check HF_TOKEN")
            # The session drops the token when it is redirected to another host.
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            response.set_result(session.get(url, headers=headers, timeout=_TIMEOUT_SECONDS))
        except Exception as error:
            response.set_exception(error)

    # Nothing interrupts a request to a server that trickles, so the thread is left behind.
    threading.Thread(target=ask, name="hotstart-hub", daemon=True).start()
    if not wait([response], _DEADLINE_SECONDS).done:
        raise OSError(f"{path} had not arrived after {_DEADLINE_SECONDS:g} s")
    return response.result()


def _content(response: Any, path: str) -> bytes | None:
    status, code = response.status_code, response.headers.get("X-Error-Code", "")
    if status == 404 and (code == "EntryNotFound" or not (code or response.history)):
        return None
    if status != 200:
        advice = "; check the repo's name and HF_TOKEN" if status in (401, 403, 404) else ""
        raise OSError(f"HTTP {status} {code}".rstrip() + advice)
    steps = [*response.history, response]
    for step in steps:
        if str(steps[0].url).startswith("https:") and not str(step.url).startswith("https:"):
            raise OSError(f"will not take {path} over plain HTTP")
        digest = re.fullmatch(r'"?([0-9a-f]{64})"?', step.headers.get("X-Linked-Etag", ""))
        if digest and hashlib.sha256(response.content).hexdigest() != digest[1]:
            raise OSError(f"{path} does not match its checksum")
    return bytes(response.content)


def _saved_repo() -> str | None:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.path.expanduser(os.environ.get("HF_HOME") or f"{caches}/huggingface")
    with contextlib.suppress(OSError):
        return Path(home, "optimum_neuron_custom_cache").read_text(errors="replace").strip()
    return None
