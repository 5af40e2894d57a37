"""One spelling for command lines that compile alike."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator

import hotstart

_FLAG = re.compile(r"--?[A-Za-z][\w.-]*(=.*)?", re.DOTALL)

# These say where logs, dumps and caches go, and leave the code as it is.
_IGNORED = re.compile(
    r"--?(xla_(\w+_)?dump_\w+|xla_gpu_per_fusion_autotune_cache_dir|(also)?logtostderr"
    r"|retry_failed_compilation|no_cache)(=.*)?",
    re.DOTALL,
)
_IGNORED_WITH_VALUE = re.compile(
    r"--(logfile|logfile-verbose|verbose|log_level|log_dir|dump|cache_dir|v|vmodule)(=.*)?",
    re.DOTALL,
)

# Other spellings of one option of neuronx-cc.
_ALIASES = {"lnc": "logical-nc-config", "O": "optlevel"}


def canonical_flags(words: Iterable[str]) -> list[str]:
    """Each flag that can change the code, with its values, in an order that means the same.

    Flags that set the same option keep their order, since the last one wins. A value that names a
    file stands for the file's content.
    """
    groups = _groups(_without_ignored(words))
    # A file of flags can override any flag before it.
    if not any(_option(group[0]) == "flagfile" for group in groups):
        groups.sort(key=lambda group: _option(group[0]))
    return [shlex.join(_with_contents(group)) for group in groups]


def _without_ignored(words: Iterable[str]) -> Iterator[str]:
    value_follows = False
    for word in words:
        is_value, value_follows = value_follows and not word.startswith("-"), False
        if re.search(r"\s-", word):  # Several flags in one word, for a pass of the compiler.
            yield word
        elif match := _IGNORED_WITH_VALUE.fullmatch(word):
            value_follows = match[2] is None
        elif not is_value and not _IGNORED.fullmatch(word):
            yield word


def _groups(words: Iterable[str]) -> list[list[str]]:
    groups: list[list[str]] = []
    for word in words:
        if not groups or (_FLAG.fullmatch(word) and not _may_be_value(word, groups[-1])):
            groups.append([word])
        else:
            groups[-1].append(word)
    return groups


def _may_be_value(word: str, group: list[str]) -> bool:
    """In `--options '--a=1 --b'`, the second word only looks like a flag."""
    takes_value = len(group) == 1 and group[0].startswith("--") and "=" not in group[0]
    return takes_value and " " in word and not word.partition("=")[0].endswith("-options")


def _option(word: str) -> str:
    """The same for all flags that may override each other."""
    if not _FLAG.fullmatch(word):
        return ""
    name = "O" if word.startswith("-O") else word.lstrip("-").partition("=")[0].replace("_", "-")
    return re.sub(r"^(no-?|enable-|disable-)+", "", _ALIASES.get(name, name))


def _with_contents(group: list[str]) -> Iterator[str]:
    for word in group:
        flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
        yield flag + equals + by_content(flag or group[0].partition("=")[0], value)


def by_content(name: str, value: str) -> str:
    """The value of a flag or a variable, or in its place the content of the file that it names.

    Where `name` says that it is a directory, the files directly in it count beside its path.
    """
    says_path = re.search(r"(file|dir|directory|path|from)$", name, re.IGNORECASE)
    try:
        if (says_path or "/" in value or "." in value) and os.path.isfile(value):
            return f"file:{hotstart.Key('file', file=hotstart.File(value)).hex()}"
        if says_path and os.path.isdir(value):
            with os.scandir(value) as found:
                files = {each.name: hotstart.File(each.path) for each in found if each.is_file()}
            return f"{value}:{hotstart.Key('directory', files=files).hex()}"
    except (OSError, hotstart.UsageError):  # The compiler cannot read it either.
        pass
    return value
