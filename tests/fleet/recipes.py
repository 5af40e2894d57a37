"""The scripts of the guides to a cluster and to serving, as they stand there."""

from pages import blocks


def script_with(word: str) -> str:
    scripts = blocks("cluster.md")["sh"] + blocks("serving.md")["sh"]
    (script,) = [block for block in scripts if word in block]
    return script


def for_a_large_job() -> str:
    """The variables that put a local directory before the shared file system."""
    return script_with("HOTSTART_DIR")
