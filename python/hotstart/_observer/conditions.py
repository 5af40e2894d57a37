"""Spells a compile's inputs so that another checkout or host can check them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from hotstart._observer import facts
from hotstart._observer.facts import FACT, FILE, OBSTACLE
from hotstart._observer.inputs import Inputs, is_within, text_of
from hotstart._observer.memory import Input
from hotstart._observer.modules import is_library


def spelled(
    inputs: Inputs, *, key: str, roots: Sequence[str], packages: Iterable[str]
) -> Iterator[Input]:
    """`key` is its text. The compile may have found paths from where `packages` are."""
    files = [each.name for each in inputs.found if each.kind == FILE]
    values = [inputs.environment.get(e.name[1:], "") for e in inputs.found if e.name[:1] == "$"]
    texts = [key, *values, *(map(text_of, files) if roots else ())]
    # Another caller would check its own copy of what its compile still reads from here.
    fixed = [root for root in roots if any(_mentions(text, root) for text in texts)]
    homes = sorted((name, home) for name in packages if (home := facts.home_of(name)))
    places = [inputs.directory, os.environ.get("TMPDIR", "/tmp"), *roots]

    for each in inputs.found:
        kind, path, seen = each
        if kind in (FACT, OBSTACLE):
            yield each
        elif seen == facts.NOTHING and inputs.is_made(path) and not os.path.lexists(path):
            continue  # It looked for a free name.
        elif seen == b"a directory" and any(is_within(place, path) for place in places):
            continue  # The way to where it runs.
        elif kind == FILE and facts.look(FILE, path) != seen:
            yield Input(OBSTACLE, f"{path} has changed since it was read")
        elif any(is_within(path, place) for place in inputs.derived):
            yield each._replace(name=os.path.relpath(path, inputs.directory))
        else:
            yield from _placed(each, homes, roots, fixed)


def _mentions(text: str, directory: str) -> bool:
    return re.search(rf"{re.escape(directory.rstrip('/'))}(?![\w.-])", text) is not None


def _placed(
    each: Input, homes: list[tuple[str, str]], roots: Sequence[str], fixed: list[str]
) -> Iterator[Input]:
    kind, path, seen = each
    near = [(name, home) for name, home in homes if is_within(path, home)]
    installed = [(name, home) for name, home in near if is_library(name)]
    if not installed and any(is_within(path, root) for root in roots):
        # Paths are compared as text, so with two slashes it is below no root.
        yield each._replace(name=f"/{path}") if any(is_within(path, r) for r in fixed) else each
        return
    if near:
        name, home = max(installed or near, key=lambda row: is_within(path, f"{row[1]}/{row[0]}"))
        yield Input(FACT, facts.beside(kind, name, path[len(home) :]), facts.digest(seen).encode())
    if installed:
        return
    # Your own code may have spelled the path out, or found it from above a root.
    yield each
    for root in roots:
        if os.path.isabs(path) and path.split("/")[:2] == root.split("/")[:2] and not near:
            yield each._replace(name=os.path.join(root, os.path.relpath(path, root)))
