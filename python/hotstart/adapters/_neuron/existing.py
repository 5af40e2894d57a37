"""Caches in Neuron's own layout: `neuronxcc-<version>/MODULE_<model hash>+<flag hash>/`.

Their entries have no checksum, and their names leave things out. One is used only if nothing
speaks against it, since it will be stored under a key that claims more.
"""

import dataclasses
import functools
import hashlib
import json
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters._neuron import hub, scopes
from hotstart.adapters._neuron.request import FLAGS, HLO, NEFF, STUB, Request
from hotstart.adapters.kit.files import ensure_file
from hotstart.adapters.kit.process import is_set, log
from hotstart.adapters.kit.xla import canonical_flags

_DEFAULT_DIRECTORY = "/var/tmp/neuron-compile-cache"
_DONE = "model.done"
# In an entry that is a copy of one of Hotstart's, whose key says more than this entry's name.
_COPY = "hotstart.copy"

_warned: set[str] = set()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Wanted:
    """How Neuron's layout knows a request."""

    model_hash: Callable[[], str]
    flags: Any
    """Exactly as the entry's writer would have hashed them: a list, a string or None."""
    names_target: bool
    is_same_hlo: Callable[[bytes], bool] | None = None


def neuron_cache(place: str | os.PathLike[str] | None) -> str:
    """The directory or URL that Neuron would use, given this argument."""
    return os.fspath(place or os.environ.get("NEURON_COMPILE_CACHE_URL") or _DEFAULT_DIRECTORY)


def find(
    scope: scopes.Scope, place: str | None, request: Request, wanted: Wanted
) -> dict[str, bytes] | None:
    """The NEFF and any stub, from Neuron's directory, else from the Hub. A fault is a miss."""
    if not _may_use(request):
        return None

    # Hashing a module's text is slow, and often there is nowhere to look.
    entry = functools.cache(lambda: _name(request, wanted))
    is_for_target = wanted.names_target or scope.assumed_target == request.target
    root = neuron_cache(place)
    if os.path.isdir(f"{root}/neuronxcc-{request.compiler}"):
        if is_for_target:
            if found := _attempt(root, lambda: _from_directory(root, entry(), wanted)):
                return found
        elif scope.assumed_target is None and os.path.exists(f"{root}/{entry()}/{_DONE}"):
            _warn_once(
                root,
                f"{root}/{entry()} is not used, as its flags do not say which chip it is for; "
                f"if that is {request.target}, use neff_cache(assume_target={request.target!r})",
            )
    if is_for_target and (repo := hub.find_repo(scope.default_repo)):
        return _attempt(
            f"the Hub repo {repo}",
            lambda: _read_entry(lambda name: hub.read(repo, f"{entry()}/{name}"), wanted),
        )
    return None


def add(
    place: str | None, request: Request, wanted: Wanted, hlo: bytes, entry: hotstart.Entry
) -> None:
    """Gives Neuron's directory the entry that it would have had without Hotstart.

    optimum-neuron lists a model as cached, and uploads that directory as the proof.
    """
    root = neuron_cache(place)
    folder = Path(root, _name(request, wanted))
    if scopes.is_url(root) or request.options:
        return
    files = {HLO: hlo, FLAGS: _flags_text(wanted)} | {
        name: entry[name] for name in (STUB, NEFF) if name in entry
    }
    try:
        if (folder / _DONE).exists():
            return
        if (folder / f"{HLO}.lock").exists():
            raise OSError(f"{folder} is locked")
        for directory in (Path(root), folder.parent, folder):
            if not directory.is_dir():
                directory.mkdir(parents=True, exist_ok=True)
                directory.chmod(0o777)  # As Neuron does. Other users' compiles would fail.
        for name, content in {_COPY: b"", **files, _DONE: b""}.items():
            ensure_file(folder / name, content)
    except OSError as error:
        _warn_once(root, f"cannot add a NEFF to {root}, so an upload of it would lack one: {error}")


def _flags_text(wanted: Wanted) -> bytes:
    return json.dumps(wanted.flags, default=os.fsdecode).encode()


def _name(request: Request, wanted: Wanted) -> str:
    flag_hash = hashlib.md5(_flags_text(wanted), usedforsecurity=False).hexdigest()[:8]
    return f"neuronxcc-{request.compiler}/MODULE_{wanted.model_hash()}+{flag_hash}"


def _may_use(request: Request) -> bool:
    # A salt asks for entries of one's own, and trusted keys for signed ones.
    if is_set("salt") or is_set("trusted_keys"):
        return False
    # What is not in the call's flags is not in an entry's name.
    from_variable = request.runtime["flags"].get("NEURON_CC_FLAGS", [])
    unnamed = set(from_variable) - set(canonical_flags(request.flags))
    return not request.options and all(flag.startswith("--target") for flag in unnamed)


def _attempt(source: str, read: Callable[[], dict[str, bytes] | None]) -> dict[str, bytes] | None:
    try:
        found = read()
    except (OSError, ValueError) as error:
        _warn_once(source, f"cannot use {source}, so Neuron will compile: {error}")
        return None
    if found:
        log.info("hotstart: took a NEFF from %s", source)
    return found


def _from_directory(root: str, entry: str, wanted: Wanted) -> dict[str, bytes] | None:
    def read(name: str) -> bytes | None:
        try:
            with open(f"{root}/{entry}/{name}", "rb") as file:
                # Anyone can create entries in the default directory, and they are code.
                owner = os.fstat(file.fileno()).st_uid
                if root == _DEFAULT_DIRECTORY and owner not in (0, os.geteuid()):
                    raise PermissionError(f"{file.name} belongs to another user")
                return file.read()
        except FileNotFoundError:
            return None

    # Neuron marks an entry as done before it adds the stub, and unlocks it after.
    if not os.path.exists(f"{root}/{entry}/{_DONE}") or any(
        os.path.exists(f"{root}/{entry}/{name}") for name in (f"{HLO}.lock", _COPY)
    ):
        return None
    return _read_entry(read, wanted)


def _read_entry(read: Callable[[str], bytes | None], wanted: Wanted) -> dict[str, bytes] | None:
    if read(_DONE) is None:
        return None
    flags = read(FLAGS)
    if flags and json.loads(flags) != json.loads(_flags_text(wanted)):
        return None
    if wanted.is_same_hlo is not None and not wanted.is_same_hlo(read(HLO) or b""):
        return None
    neff = read(NEFF)
    if not neff or neff.startswith(b"version https://git-lfs"):  # A clone without its large files.
        return None
    stub = read(STUB)
    return {NEFF: neff} if stub is None else {NEFF: neff, STUB: stub}


def _warn_once(source: str, message: str) -> None:
    log.log(logging.DEBUG if source in _warned else logging.WARNING, "hotstart: %s", message)
    _warned.add(source)
