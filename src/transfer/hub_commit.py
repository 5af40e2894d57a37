"""The part of `hotstart push` that huggingface_hub does: one commit, on top of a given parent.

Usage: hub_commit.py TYPE REPOSITORY REVISION PARENT MESSAGE DIRECTORY PATH...

Each PATH names a file below DIRECTORY, and its place in the repository. After a failure, the file
DIRECTORY/error says why.
"""

import re
import sys
from pathlib import Path

TRY_AGAIN = 75
# The parent is no longer the head, or another commit is under way.
CONFLICTS = (409, 412)


def commit(kind: str, repository: str, revision: str, parent: str, message: str, *rest: str) -> int:
    directory, *paths = rest

    def fail(reason: str) -> int:
        Path(directory, "error").write_text(reason, encoding="utf-8", errors="replace")
        return 1

    try:
        import huggingface_hub as hub
    except ImportError as error:
        return fail(
            f"{sys.executable} cannot import huggingface_hub ({error}). "
            "Install it with pip install 'hotstart[hub]'"
        )
    try:
        hub.HfApi().create_commit(
            repository,
            [hub.CommitOperationAdd(path, Path(directory, path)) for path in paths],
            commit_message=message,
            repo_type=kind,
            revision=revision,
            parent_commit=parent,
        )
    except Exception as error:
        if getattr(getattr(error, "response", None), "status_code", None) in CONFLICTS:
            return TRY_AGAIN
        # A failed upload has its reason in the cause, with an address whose query is a credential.
        cause = error.__cause__ if isinstance(error, RuntimeError) else None
        reason = f"{error} {cause or ''}"
        reason = re.sub(r"(://[^\s?]*)\?\S+", r"\1", " ".join(reason.split()))
        token = hub.get_token()
        return fail(reason.replace(token, "***") if token else reason)
    return 0


if __name__ == "__main__":
    sys.stdout = sys.stderr  # Standard output is for the report.
    sys.exit(commit(*sys.argv[1:]))
