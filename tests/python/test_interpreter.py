"""Import, signals and exit."""

import signal

import pytest

from hotstart import Key

KEY = Key("kernel")


def test_importing_changes_no_variable_starts_no_thread_and_creates_no_file(
    run_python, home, cache_dir
):
    output = run_python("""
        import ctypes, itertools, os

        def state():
            variables = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
            return (list(itertools.takewhile(bool, variables)), os.listdir("/proc/self/task"),
                    os.listdir("/proc/self/fd"))

        before = state()
        import hotstart
        print(state() == before)
    """)
    assert output == "True\n"
    assert list(home.iterdir()) == []
    assert not cache_dir.exists()


def test_the_import_and_a_hit_load_nothing_heavy(cache, run_python):
    cache.put(KEY, {"a": b""})
    code = """
        import os, sys
        before = set(sys.modules)
        import hotstart
        hotstart.Cache().get_or_compile(hotstart.Key("kernel"), sys.exit)["a"]
        print(*{name.split(".")[0] for name in set(sys.modules) - before})
    """
    assert set(run_python(code, "-S").split()) <= {"hotstart", "atexit", "__future__"}


def test_every_public_name_exists(run_python):
    output = run_python("""
        import hotstart
        from hotstart import *
        print(set(hotstart.__all__) <= set(dir(hotstart)), hasattr(hotstart, "absent"))
    """)
    assert output == "True False\n"


# Prints "waiting" from another thread, which also shows that the wait has released the GIL.
WAIT_FOR_THE_KEY = """
    import signal, sys, threading, time, hotstart
    signal.signal(signal.SIGINT, signal.default_int_handler)
    cache, key = hotstart.Cache(log="off"), hotstart.Key("kernel")

    def announce():
        while cache.stats().waits == 0:
            time.sleep(0.005)
        print("waiting", flush=True)

    threading.Thread(target=announce, daemon=True).start()
    try:
        print(cache.get_or_compile(key, lambda: {"by": b"waiter"}).text("by"))
    except KeyboardInterrupt:
        print("interrupted")
"""


def test_a_process_waits_for_the_compile_of_another(cache, start_python):
    with cache.claim(KEY) as claim:
        waiter = start_python(WAIT_FOR_THE_KEY)
        assert waiter.stdout.readline() == "waiting\n"
        claim.publish({"by": b"holder"})
    assert waiter.communicate(timeout=60) == ("holder\n", "")


def test_a_wait_yields_to_ctrl_c(cache, start_python):
    with cache.claim(KEY):
        waiter = start_python(WAIT_FOR_THE_KEY)
        assert waiter.stdout.readline() == "waiting\n"
        waiter.send_signal(signal.SIGINT)
        assert waiter.communicate(timeout=60) == ("interrupted\n", "")


def test_ctrl_c_during_a_log_message_is_not_lost(run_python):
    output = run_python("""
        import logging, time, hotstart

        def interrupt(record):
            raise KeyboardInterrupt

        logging.getLogger("hotstart").addFilter(interrupt)
        try:
            hotstart.Cache(dir="/dev/null/cache").put(hotstart.Key("k"), {})
            time.sleep(0)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert output == "interrupted\n"


def test_a_warning_reaches_stderr_when_logging_is_not_set_up(start_python):
    process = start_python("""
        import hotstart
        hotstart.Cache(dir="/dev/null/cache").put(hotstart.Key("k"), {})
    """)
    errors = process.communicate(timeout=60)[1]
    assert errors.startswith("hotstart: ")
    assert "/dev/null/cache" in errors
    assert process.returncode == 0


@pytest.mark.parametrize(
    "work",
    [
        "cache.claim(held)",
        "cache.get(key)['a']",
        "cache.get(key).path('a')",
        "cache.get_or_compile(hotstart.Key('slow'), lambda: time.sleep(0.001) or 1 / 0)",
        "hotstart.Key('k', field=Slow())",
        "hotstart.Cache(dir='/dev/null/cache').put(key, {})",
    ],
)
def test_exit_is_clean_while_a_daemon_thread_is_in_the_library(run_python, work):
    run_python(f"""
        import contextlib, logging, threading, time, hotstart
        logging.getLogger("hotstart").addFilter(lambda record: time.sleep(0.001))
        cache, key, held = hotstart.Cache(), hotstart.Key("kernel"), hotstart.Key("held")
        view, claim = cache.put(key, {{"a": b""}})["a"], cache.claim(held)
        running = threading.Event()

        class Slow:
            def __hotstart_key__(self):
                time.sleep(0.001)

            # Gives the thread time to ask for the GIL during the shutdown.
            def __del__(self, sleep=time.sleep, finalizing=__import__("sys").is_finalizing):
                if finalizing():
                    sleep(0.1)

        def loop():
            while True:
                running.set()
                with contextlib.suppress(ZeroDivisionError):
                    {work}

        threading.Thread(target=loop, daemon=True).start()
        running.wait()
        time.lingering = Slow()
    """)
