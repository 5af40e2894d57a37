"""Headless Chromium, driven over its debugging pipe. It has no way to any network."""

import json
import os
import select
import subprocess


class Browser:
    def __init__(self, profile):
        commands, self._commands = os.pipe()
        self._answers, answers = os.pipe()
        options = [
            "--remote-debugging-pipe",
            "--no-sandbox",  # It cannot start as root, nor in most containers.
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={profile}",
        ]
        # The pipe is descriptors 3 and 4.
        script = 'exec chromium-headless-shell "$@" 3<&0 4>&1 </dev/null >&2'
        self._process = subprocess.Popen(
            ["sh", "-c", script, "sh", *options], stdin=commands, stdout=answers
        )
        os.close(commands)
        os.close(answers)
        self._unread = b""
        self._session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ["Page", "Network", "Log"]:
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self._commands)  # At the end of its input it shuts down.
        self._process.wait(60)
        os.close(self._answers)

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(message).encode() + b"\0")
        while "id" not in (answer := self._receive()):
            self.events.append(answer)
        assert "result" in answer, answer
        return answer["result"]

    def open(self, path, scheme="light", width=1280):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=900,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.events_of("Page.loadEventFired"):
            self.events.append(self._receive())

    def events_of(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        """The expression's value for each element `e` that the selector finds."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{elements}.map(e => {expression})")

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._answers], [], [], 120)[0], "Chromium does not answer"
            self._unread += (more := os.read(self._answers, 1 << 20))
            assert more, "Chromium has ended"
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
