"""Tab, typed into the real shells."""

import re

import pytest
from terminal import Terminal

import hotstart

KEY = hotstart.Key("kernel")

# Control-T shows the line between marks, and clears it.
BASH = r"""
source <(hotstart completion bash)
bind -x '"\C-t": printf "\n{{%s}}\n" "$READLINE_LINE"; READLINE_LINE='
"""
ZSH = r"""
bindkey -e
show() { printf '\n{{%s}}\n' $BUFFER; BUFFER= }
zle -N show && bindkey '^T' show
autoload compinit
"""
START_UP = {
    "bash": BASH,
    "zsh": ZSH + "compinit -uD; source <(hotstart completion zsh)",
    "zsh by fpath": ZSH + "hotstart completion zsh >_hotstart; fpath+=($PWD); compinit -uD",
}


@pytest.fixture(scope="module", params=START_UP)
def shell(request, base_environment, tmp_path_factory):
    place = tmp_path_factory.mktemp("shell")
    for name in ["kernel.cu", "my trace.json"]:
        (place / name).touch()
    hotstart.Cache(dir=place / "cache").put(KEY, {"a": b""})
    (place / ".zshrc").write_text(START_UP[request.param] + "\nPS1='ready> '\n")
    command = ["bash", "--rcfile", ".zshrc"] if request.param == "bash" else ["zsh", "-d"]
    variables = {"HOTSTART_DIR": str(place / "cache"), "ZDOTDIR": str(place), "TOOL_CACHE": "1"}
    with Terminal(command, base_environment | variables, place) as terminal:
        terminal.read("ready> ")
        yield terminal


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("veri", "verify "),
        ("--vers", "--version "),
        ("verify --rep", "verify --repair "),
        ("gc --json --d", "gc --json --dry-run "),
        ("ls --rep", "ls --rep"),
        ("ls ker", "ls ker"),
        ("show ", f"show {KEY.hex()[:12]} "),
        ("completion z", "completion zsh "),
        ("exec --input ker", "exec --input kernel.cu "),
        ("exec --input=ker", "exec --input=kernel.cu "),
        ("run --trace my", "run --trace my\\ trace.json "),
        ("run --label ker", "run --label ker"),
        ("run --dir TOOL_C", "run --dir TOOL_CACHE "),
        ("run --quiet -- sha256s", "run --quiet -- sha256sum "),
        ("run -- cat ker", "run -- cat kernel.cu "),
        ("run -- true --qui", "run -- true --qui"),
    ],
)
def test_tab_completes(shell, typed, completed):
    shell.type(f"hotstart {typed}\t\x14")
    line = r"\{\{(.*)\}\}"
    assert re.search(line, shell.read(line))[1].rstrip() == f"hotstart {completed}".rstrip()
