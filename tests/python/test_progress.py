"""What a person sees of a long compile, a long wait, and a compile that bypasses the cache."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hotstart

CLI = shutil.which("hotstart", path=Path(hotstart.__file__).parent / "_bin")
# The compile lasts until the test has seen the line.
SLOW = """
import hotstart
key = hotstart.Key("kernel", function="softmax", tile=1)
hotstart.Cache().get_or_compile(key, lambda: {"out": input("compiling\\n").encode()})
"""
BYPASS = """
import hotstart
with hotstart.Cache().bypass(hotstart.Key("kernel").about("my model"), "it holds an address"):
    print("compiled")
"""


def cli(*arguments, **variables):
    environment = os.environ | variables
    return subprocess.run([CLI, *arguments], capture_output=True, text=True, env=environment)


@pytest.fixture
def shared(tmp_path, monkeypatch):
    monkeypatch.setenv("HOTSTART_DIR", str(tmp_path / "store"))
    return hotstart.Cache()


def first_line_on_a_terminal():
    near, far = pty.openpty()
    with subprocess.Popen([sys.executable, "-c", SLOW], stdin=subprocess.PIPE, stderr=far) as job:
        os.close(far)
        with open(near, closefd=False) as terminal:
            line = terminal.readline()
        job.kill()
    os.close(near)
    return line


def test_a_long_compile_says_what_it_is_and_what_the_last_one_took(shared):
    earlier = hotstart.Files({"out": b""}, compile_time=45)
    shared.put(hotstart.Key("kernel", function="softmax", tile=2), earlier)
    shared.put(hotstart.Key("kernel", function="other"), hotstart.Files({}, compile_time=9))

    line = first_line_on_a_terminal()
    assert line == "hotstart: compiling kernel softmax, whose last compile took 45 s\n"


def test_a_long_wait_shows_in_a_notebook_and_not_in_a_pipe(shared):
    def start(**variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-c", SLOW]
        return subprocess.Popen(command, env=os.environ | variables, text=True, **pipes)

    plain = start()
    assert plain.stdout.readline() == "compiling\n"
    notebook = start(JPY_PARENT_PID="1")
    line = notebook.stderr.readline()

    assert line == "hotstart: waiting for another's compile of kernel softmax\n"
    assert plain.communicate("done\n")[1] == notebook.communicate()[1] == ""


def test_a_bypass_is_in_the_last_line_in_stats_in_why_and_in_the_report(shared, tmp_path):
    done = cli("run", sys.executable, "-c", BYPASS)
    stats = json.loads(cli("stats", "--json").stdout)
    cli("report", tmp_path / "page.html")

    assert re.search(r"saved; 1 more compile bypassed the cache and took \d", done.stderr)
    assert done.stderr.endswith(". kernel my model: it holds an address (see hotstart why)\n")
    [listed] = stats["bypasses"]
    assert listed.pop("seconds") == pytest.approx(stats["seconds_bypassing"], abs=1e-5)
    assert listed == {"name": "kernel my model", "compiles": 1, "reason": "it holds an address"}
    assert stats["bypassed"] == 1
    assert stats["seconds_bypassing"] > 0
    why = cli("why").stdout
    assert re.match(r"kernel my model .*, since it cannot be cached: it holds an address", why)
    assert re.search(r"\n  its compile took \d", why)
    page = (tmp_path / "page.html").read_text()
    assert "compiling uncached" in page
    assert re.search(r">kernel my model</td><td[^>]*>it holds an address<", page)


def test_bypasses_are_summed_by_reason_and_a_run_names_only_its_own(shared, tmp_path):
    for reason, seconds in (("<b>slow</b>", 0.1), ("quick", 0), ("<b>slow</b>", 0.1)):
        with shared.bypass(hotstart.Key("kernel"), reason):
            time.sleep(seconds)
    listed = json.loads(cli("stats", "--json").stdout)["bypasses"]
    cli("report", tmp_path / "page.html")

    assert {each["reason"]: each["compiles"] for each in listed} == {"<b>slow</b>": 2, "quick": 1}
    assert listed[0]["seconds"] >= max(0.2, listed[1]["seconds"])
    assert "&#60;b&#62;slow" in (tmp_path / "page.html").read_text()
    assert "slow" not in cli("run", sys.executable, "-c", BYPASS).stderr


def test_the_time_of_a_bypass_within_another_counts_once(shared, tmp_path):
    nested = """
import hotstart, time
cache = hotstart.Cache()
with cache.bypass(hotstart.Key("caller"), "no"), cache.bypass(hotstart.Key("callee"), "no"):
    time.sleep(0.1)
"""
    done = cli("run", "--trace", tmp_path / "trace.json", sys.executable, "-c", nested)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    outer = max(each["dur"] for each in events if each.get("cat") == "bypass") / 1e6
    took, unit = re.search(r"2 more compiles .* took ([\d.]+) (m?s)", done.stderr).groups()
    assert float(took) / (1000 if unit == "ms" else 1) == pytest.approx(outer, rel=0.1)


def test_require_hit_refuses_a_bypass(shared):
    done = cli("run", sys.executable, "-c", BYPASS, HOTSTART_REQUIRE_HIT="1")
    assert (done.returncode, done.stdout) == (1, "")
    assert "MissError: kernel my model would have to be compiled" in done.stderr


def test_a_run_says_so_if_no_python_attached(shared):
    assert "no Python attached" in cli("run", sys.executable, "-S", "-c", "pass").stderr
    assert "no Python attached" not in cli("run", sys.executable, "-c", "pass").stderr


def test_a_subject_names_an_entry_here_and_does_not_leave_the_machine(shared, tmp_path):
    key, remote = hotstart.Key("graph", shape="4x4"), tmp_path / "remote"
    assert key.about("Secret") == key
    shared.put(key.about("Secret"), hotstart.Files({"out": b""}, compile_time=1))
    cli("report", tmp_path / "page.html")
    assert cli("push", "--remote", remote.as_uri()).returncode == 0

    assert "graph Secret" in cli("ls").stdout
    assert "graph Secret" in (tmp_path / "page.html").read_text()
    sent = b"".join(path.read_bytes() for path in remote.rglob("*") if path.is_file())
    assert b"graph" in sent
    assert b"Secret" not in sent
    other = str(tmp_path / "other")
    assert hotstart.Cache(dir=other, remote=remote.as_uri()).get(key.about("Mine")) is not None
    assert "graph Mine" in cli("ls", HOTSTART_DIR=other).stdout


def test_why_compares_only_keys_about_the_same_thing(shared):
    shared.put(hotstart.Key("graph", size=1).about("encoder"), {})
    assert "size: 1 -> 2" in shared.why(hotstart.Key("graph", size=2).about("encoder"))
    assert "it is new" in shared.why(hotstart.Key("graph", size=2).about("decoder"))
    assert "it is new" in shared.why(hotstart.Key("graph", size=2))


def test_why_prefers_an_entry_about_the_same_thing_to_a_nearer_one_about_nothing(shared):
    shared.put(hotstart.Key("graph", size=1, tile=1).about("encoder"), {})
    shared.put(hotstart.Key("graph", size=3, tile=2), {})
    assert "size: 1 -> 2" in shared.why(hotstart.Key("graph", size=2, tile=2).about("encoder"))


def test_a_long_or_undecodable_subject_stays_readable(shared):
    shared.put(hotstart.Key("long").about("行" * 100), {})
    shared.put(hotstart.Key("odd").about(os.fsdecode(b"caf\xe9.py")), {})
    titles = cli("ls").stdout
    assert "long 行行" in titles
    assert r"odd caf\udce9.py" in titles
    assert r"\x" not in titles


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (("K = 2", "K = 3"), "jit.uses.K: 2 -> 3"),
        (("* K", "+ K"), "jit.uses.helper changed"),
        (("(4, 8)", "(16, 8)"), "jit.uses.SHAPE: [4, 8] -> [16, 8]"),
    ],
)
def test_why_names_the_constant_or_callee_that_changed(shared, tmp_path, edit, named):
    program = (
        "import hotstart\nK = 2\nSHAPE = (4, 8)\ndef helper(): return SHAPE[0] * K\n"
        "@hotstart.jit_cache(persist=True)\ndef f(): return b'%d' % helper()\nf()"
    )
    for text in (program, program.replace(*edit)):
        subprocess.run([sys.executable, "-c", text], check=True)

    assert cli("why", "--limit", "1").stdout.splitlines()[1:] == [f"  {named}"]


def test_why_keeps_apart_the_functions_of_two_scripts_and_two_lambdas(shared, tmp_path):
    def why_after(script, *values):
        lines = [f"hotstart.jit_cache(persist=True)(lambda: b'{each}')()" for each in values]
        (tmp_path / script).write_text("\n".join(["import hotstart", *lines]))
        subprocess.run([sys.executable, tmp_path / script], check=True)
        return cli("why", "--limit", "1").stdout

    assert re.match(r"<lambda> in one.py:3 .*, since it is new", why_after("one.py", 1, 2))
    assert re.match(r"<lambda> in two.py:2 .*, since it is new", why_after("two.py", 3))
    assert re.match(r"<lambda> in two.py:2 .*, since it differs", why_after("two.py", 4))
