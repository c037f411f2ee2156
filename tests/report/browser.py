"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
import time

PATIENCE_S = 120
FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
)
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Browser:
    def __init__(self, profile):
        program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
        assert program, "Chromium is not on PATH; `sh tests/programs.sh` installs it"
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads commands from descriptor 3, and answers on 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._unread, self._calls, self._target, self._session = b"", 0, None, {}
        self.events = []

    def close(self):
        self._process.stdin.close()  # Which makes it quit.
        try:
            self._process.wait(PATIENCE_S)
        finally:
            self._process.kill()
            self._process.stdout.close()

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._calls:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE_S)[0], "Chromium hangs"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has quit"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        return json.loads(text)

    def open(self, path, width=1200, height=900, *, phone=False, scale=1, scheme="light"):
        """Show the page in a new tab, and wait for its first plot."""
        self._session = {}
        old, self._target = self._target, self.call("Target.createTarget", url="")["targetId"]
        if old:
            self.call("Target.closeTarget", targetId=old)
        self._session = self.call("Target.attachToTarget", targetId=self._target, flatten=True)
        self.events.clear()
        for domain in ("Runtime", "Log", "Network", "Page"):
            self.call(f"{domain}.enable")
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": phone}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setTouchEmulationEnabled", enabled=phone)
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[preference])
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("document.querySelector('figure.drawn') !== null")

    def run(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not self.run(condition):
            assert not self.errors and time.monotonic() < deadline_s, (condition, self.errors)
            time.sleep(0.02)
        self.run(TWO_FRAMES)

    @property
    def errors(self):
        bad = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
        found = [event["params"] for event in self.events if event.get("method") in bad]
        return [each for each in found if each.get("entry", {}).get("level") != "warning"]

    @property
    def requests(self):
        sent = (each for each in self.events if each.get("method") == "Network.requestWillBeSent")
        return [each["params"]["request"]["url"] for each in sent]

    def text(self, selector):
        self.run(TWO_FRAMES)
        return self.run(f"document.querySelector({json.dumps(selector)}).innerText")

    def box(self, selector):
        """Where the element is on the screen, once it has been brought there."""
        return self.run(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "nearest"}});
            element.getBoundingClientRect().toJSON();
        }}""")

    def middle(self, selector):
        box = self.box(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def mouse(self, what, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{what}", x=x, y=y, **more)

    def click(self, selector):
        x, y = self.middle(selector)
        for what in ("Pressed", "Released"):
            self.mouse(what, x, y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            for what in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=what, key=key)

    def touch(self, *moments):
        """Each moment lists where the fingers are. They lift after the last."""
        for number, fingers in enumerate([*moments, []]):
            what = "touchEnd" if not fingers else "touchMove" if number else "touchStart"
            points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(fingers)]
            self.call("Input.dispatchTouchEvent", type=what, touchPoints=points)
            self.run(TWO_FRAMES)

    def screenshot(self, **options):
        self.run(TWO_FRAMES)
        return base64.b64decode(self.call("Page.captureScreenshot", **options)["data"])
