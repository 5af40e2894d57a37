"""`hotstart report` in a real browser, and `hotstart run --trace`."""

import json
import re
import subprocess
import sys

import pytest
from browser import Browser

HOSTILE = "\"'><img src=x onerror=alert(1)></table><script>a&amp;\\"

# One process compiles while another waits. A host with a directory of its own then fetches.
JOB = """
import logging, os, sys, time
import hotstart

def compiled(seconds, size):
    return lambda: hotstart.Files({"code": bytes(size)}, compile_time=seconds)

graph = hotstart.Key("torch.graph")
started, waiting = os.pipe(), os.pipe()
if (child := os.fork()) == 0:
    os.close(started[1])
    os.read(started[0], 1)
    logging.basicConfig(stream=open(waiting[1], "w"), level=logging.INFO)
    hotstart.Cache(log="info").get_or_compile(graph, lambda: os._exit(1))
    os._exit(0)
os.close(waiting[1])

def slow():
    os.write(started[1], b".")
    while (said := os.read(waiting[0], 4096)) and b"waiting for" not in said:
        pass
    time.sleep(0.25)  # So that there is something to draw.
    return compiled(90, 300_000)()

cache = hotstart.Cache()
cache.get_or_compile(graph, slow)
assert os.waitpid(child, 0)[1] == 0
cache.get_or_compile(hotstart.Key("triton.kernel"), compiled(2, 100_000))
cache.get_or_compile(hotstart.Key(sys.argv[1]), compiled(30, 10))
del cache
assert hotstart.Cache(dir="other").get(graph)
assert hotstart.Cache().get(graph)
print(os.getpid(), child)
"""


class Job:
    def __init__(self, place, environment):
        (place / "job.py").write_text(JOB)
        variables = {"HOTSTART_DIR": str(place / "<b>cache"), "HOTSTART_REMOTE": f"file://{place}"}

        def hotstart(*words):
            options = {"env": environment | variables, "cwd": place, "text": True, "timeout": 60}
            return subprocess.check_output(["hotstart", *words], **options)

        command = [sys.executable, "job.py", HOSTILE, "--token=hunter2"]
        ids = hotstart("run", "--quiet", "--trace", "trace.json", "--", *command)
        self.parent, self.child = map(int, ids.split())
        self.trace = json.loads((place / "trace.json").read_text())["traceEvents"]
        self.stats = json.loads(hotstart("stats", "--json"))
        self.page = place / json.loads(hotstart("report", "--json"))["path"]


@pytest.fixture(scope="module")
def job(tmp_path_factory, base_environment):
    return Job(tmp_path_factory.mktemp("job"), base_environment)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def rows(browser, section):
    return browser.each(
        f"#{section} tbody tr", "[...e.cells].map(c => c.textContent).filter(t => t)"
    )


def test_the_page_has_the_caches_figures(browser, job):
    browser.open(job.page)

    assert job.stats["hits"] == 2
    assert browser.each(".tiles b")[:3] == ["3.0 min", "40.0%", "2.0 min"]
    assert [row[:3] for row in rows(browser, "compiles")] == [
        ["torch.graph", "torch", "1.5 min"],
        [HOSTILE, "other", "30 s"],
        ["triton.kernel", "triton", "2.0 s"],
    ]
    assert rows(browser, "savings")[0][:3] == ["torch", "3.0 min", "1.5 min"]
    assert ["triton", "0 s", "2.0 s", "0", "1"] in rows(browser, "savings")
    assert rows(browser, "misses") == [["absent No tier had the key", str(job.stats["misses"])]]
    assert [row[0] for row in rows(browser, "space")] == ["torch", "triton", "other"]
    longest, second, _ = browser.each("#compiles .bar i", "e.getBoundingClientRect().width")
    assert second == pytest.approx(longest / 3, abs=1)


def test_the_timeline_shows_who_waited_for_whom(browser, job):
    browser.open(job.page)

    assert browser.each(".process > span") == ["Process", str(job.parent), str(job.child)]
    parent, child = browser.each(".track", "[...e.children].map(c => c.classList[1])")
    assert set(parent) == {"compile", "fetch", "hit"}
    assert sorted(child) == ["hit", "wait"]
    edges = "[e.getBoundingClientRect().left, e.getBoundingClientRect().right]"
    compiling, waiting = (browser.each(f".event.{kind}", edges)[0] for kind in ["compile", "wait"])
    assert compiling[0] <= waiting[0] < compiling[1] <= waiting[1]


def test_names_stay_text_and_nothing_else_is_loaded(browser, job):
    browser.open(job.page)

    assert browser.each("img, script, a, link, header b") == []
    assert browser.each("header code")[0].endswith("/<b>cache")
    assert any(
        title.startswith(f"compile {HOSTILE}\n") for title in browser.each(".event", "e.title")
    )
    requests = browser.events_of("Network.requestWillBeSent")
    assert [each["request"]["url"] for each in requests] == [job.page.as_uri()]
    assert browser.events_of("Log.entryAdded") == []
    assert "hunter2" not in job.page.read_text()


def luminance(colour):
    red, green, blue = (((int(c) / 255 + 0.055) / 1.055) ** 2.4 for c in re.findall(r"\d+", colour))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("dark", 390)])
def test_it_is_legible_in_light_and_dark_and_fits_the_window(browser, job, scheme, width):
    browser.open(job.page, scheme, width)

    card = luminance(browser.each("section", "getComputedStyle(e).backgroundColor")[0])
    assert (card < 0.5) == (scheme == "dark")
    for colour in set(browser.each("h2, p, b, td, th", "getComputedStyle(e).color")):
        low, high = sorted([luminance(colour), card])
        assert (high + 0.05) / (low + 0.05) >= 4.5, colour
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.each(".phases", "e.offsetWidth") == browser.each(".run", "e.offsetWidth")


def test_an_empty_cache_has_a_page_and_is_not_made(browser, cli, tmp_path):
    cli("report", "empty.html")
    browser.open(tmp_path / "empty.html")

    assert browser.each(".tiles b") == ["0 s", "\N{EN DASH}", "0 s", "0 B"]
    assert [path.name for path in tmp_path.iterdir()] == ["empty.html"]
    assert "cannot write no/page.html" in cli("report", "no/page.html", status=1).stderr


def test_the_trace_is_in_the_trace_event_format(job):
    fields = {"M": {"args"}, "X": {"tid", "ts", "dur", "cat"}, "i": {"tid", "ts", "s", "cat"}}
    for event in job.trace:
        assert set(event) >= {"name", "pid"} | fields[event["ph"]]
    named = {(event["pid"], event["name"]): event for event in job.trace}

    assert named[job.child, "process_name"]["args"]["name"].endswith(" job.py")
    assert (job.parent, f"compile {HOSTILE}") in named
    assert named[job.parent, "fetch torch.graph"]["ph"] == "X"
    compiling, waiting = (
        named[job.parent, "compile torch.graph"],
        named[job.child, "wait torch.graph"],
    )
    assert 250_000 <= compiling["dur"] < 120_000_000  # Microseconds.
    assert compiling["ts"] < waiting["ts"] < compiling["ts"] + compiling["dur"]
    assert compiling["args"] == waiting["args"]


def test_a_compile_is_drawn_where_it_ran_however_long_its_result_takes_to_store(cli, tmp_path):
    job = """
import hotstart
cache = hotstart.Cache()
def compile():
    cache.put(hotstart.Key("inside"), {})
    return {"code": bytes(50_000_000)}
cache.get_or_compile(hotstart.Key("large"), compile)
"""
    cli("run", "--trace", "trace.json", sys.executable, "-c", job)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    starts = {event["name"]: event.get("ts") for event in events}

    assert starts["compile large"] <= starts["put inside"]


PUT = "import hotstart; hotstart.Cache().put(hotstart.Key('k'), {'a': b''})"


@pytest.mark.parametrize("words", [["report"], ["run", "--trace"]])
def test_a_file_of_another_kind_is_not_overwritten(cli, tmp_path, words):
    (tmp_path / "train.py").write_text("precious")
    command = ["--", "true"] if "run" in words else []

    assert "not overwritten" in cli(*words, "train.py", *command, status=2).stderr
    assert (tmp_path / "train.py").read_text() == "precious"


def test_a_trace_that_cannot_be_written_stops_the_run_before_it_starts(cli, tmp_path):
    done = cli("run", "--trace", "no/trace.json", "--", "touch", "ran", status=1)

    assert "cannot write no/trace.json" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_trace_that_fails_late_leaves_the_status_to_the_command(cli):
    done = cli("run", "--trace", "/dev/full", "--", "sh", "-c", "exit 7", status=7)

    assert "cannot write /dev/full" in done.stderr


def test_a_run_inside_a_run_is_in_its_trace_even_if_it_is_killed(cli, tmp_path):
    inner = [
        "hotstart",
        "run",
        "--",
        sys.executable,
        "-c",
        PUT + "; import os; os.kill(os.getpid(), 9)",
    ]
    cli("run", "--trace", "trace.json", "--", *inner, status=-9)

    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"][1]["name"] == "put k"


def test_only_runs_that_used_the_cache_are_kept_until_it_is_cleared(cli, environment):
    def kept():
        return json.loads(cli("report", "--json").stdout)["runs"]

    cli("run", "--", sys.executable, "-c", PUT)
    cli("run", "--", "true")
    environment["HOTSTART_READONLY"] = "on"
    cli("run", "--", sys.executable, "-c", PUT)
    assert kept() == 1
    del environment["HOTSTART_READONLY"]
    cli("clear")
    assert kept() == 0
