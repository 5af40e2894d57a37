"""The scripts of docs/fleet.md, as they stand there."""

from pages import blocks


def script_with(word: str) -> str:
    (script,) = [block for block in blocks("fleet.md")["sh"] if word in block]
    return script


def for_a_large_job() -> str:
    """The variables that put a local directory before the shared file system."""
    return script_with("HOTSTART_DIR")
