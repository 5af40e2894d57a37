import json
import re
import shlex

import pytest
from terminal import Terminal

import hotstart


def section(text, title):
    return [
        line.strip() for line in text.partition(f"\n{title}:\n")[2].split("\n\n")[0].splitlines()
    ]


@pytest.fixture
def commands(cli):
    names = [line.split()[0] for line in section(cli("--help").stdout, "Commands")]
    assert {"run", "exec", "doctor", "completion"} <= set(names)
    return names


def test_every_command_has_an_example_that_uses_only_its_own_options(cli, commands):
    for name in commands:
        text = cli(name, "--help").stdout
        assert text == cli("help", name).stdout == cli(name, "-h").stdout
        assert max(map(len, text.splitlines())) <= 100, name
        options = re.findall(r"-[-\w]+", " ".join(o.split()[0] for o in section(text, "Options")))
        uses = [
            re.split(r" -- | \| |\)", line.partition(f"hotstart {name}")[2])[0]
            for line in section(text, "Examples")
            if f"hotstart {name}" in line and not line.startswith("#")
        ]
        assert uses, f"{name} has no example"
        for use in uses:
            assert {w for w in shlex.split(use) if w.startswith("-")} <= set(options), name


def test_the_manual_has_every_command(commands, request):
    manual = (request.config.rootpath / "docs/reference/cli.md").read_text()
    assert [name for name in commands if f"`hotstart {name}" not in manual] == []


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("stast", "there is no command 'stast' (did you mean stats?)."),
        ("sl", "(did you mean ls?)"),
        ("conf", "(did you mean config?)"),
        ("DOCTOR", "(did you mean doctor?)"),
        ("list", "(did you mean ls?)"),
        ("python train.py", "(did you mean run?)"),
        ("help verfy", "(did you mean verify?)"),
        ("banana", "there is no command 'banana'. See hotstart --help"),
        ("--verison", "(did you mean --version?)"),
        ("gc --dryrun", "(did you mean --dry-run?). See hotstart gc --help"),
        ("show -json", "there is no option '-json' (did you mean --json?)"),
        ("run --lable=x -- true", "there is no option '--lable' (did you mean --label?)"),
        ("gc --force", "there is no option '--force'. See"),
        ("--json ls", "the command must come first"),
        ("completion fish", "Name bash or zsh"),
        ("\x1b[2J", "there is no command '\\x1b[2J'"),
    ],
)
def test_a_mistake_gets_a_suggestion_only_if_one_is_near(cli, typed, message):
    assert message in cli(*typed.split(), status=2).stderr


@pytest.mark.parametrize("words", [["--help"], ["config"], ["doctor", "--python", "true"]])
def test_colour_is_only_for_a_terminal_that_wants_it(environment, cli, words):
    def is_coloured(**variables):
        with Terminal(["hotstart", *words], {**environment, **variables}) as terminal:
            shown = terminal.read()
        assert len(shown) > 200
        return "\x1b" in shown

    assert is_coloured()
    assert is_coloured(NO_COLOR="")
    assert not is_coloured(NO_COLOR="1")
    assert not is_coloured(TERM="dumb")
    assert "\x1b" not in cli(*words, status=int(words[0] == "doctor")).stdout


def test_json_on_a_terminal_is_still_json(environment):
    with Terminal(["hotstart", "config", "--json"], environment) as terminal:
        assert json.loads(terminal.read())["settings"]


def test_no_name_acts_on_the_terminal(environment):
    name = "a\x1b]0;title\x07\x9b2J\u202e\rb"
    key = hotstart.Key(name, **{name: name})
    environment |= {"HOTSTART_DIR": environment["HOTSTART_DIR"] + name, "TERM": "dumb"}
    cache = hotstart.Cache(dir=environment["HOTSTART_DIR"])
    cache.get_or_compile(key, lambda: {name: b""})
    del cache
    for words in ["ls"], ["show", key.hex()], ["why"], ["stats"], ["config"], ["show", "0000"]:
        with Terminal(["hotstart", *words], environment) as terminal:
            shown = terminal.read().replace("\r\n", "")
        assert "title" in shown, words
        assert not set(shown) & set("\x1b\x07\x9b\u202e\r"), words


@pytest.mark.parametrize(
    ("command", "verb"),
    [
        ("verify", "Verifying"),
        ("gc", "Examining"),
        ("clear", "Removing"),
        ("ls", "Reading"),
        ("report", "Reading"),
    ],
)
def test_work_on_entries_has_a_bar_on_a_terminal_and_erases_it(
    environment, cli, tmp_path, command, verb
):
    def fill():
        for number in range(3):
            hotstart.Cache(dir=tmp_path / "cache").put(hotstart.Key("k", n=number), {"a": b""})

    fill()
    assert cli(command).stderr == ""
    fill()
    with Terminal(["hotstart", command], environment, tmp_path) as terminal:
        bars, _, rest = terminal.read().rpartition("\r\x1b[K\r")
    assert re.search(rf"{verb} \[#* +\] \d of 3\r", bars)
    assert " of 3" not in rest
    assert rest.count("\n") >= 3
