# SPDX-License-Identifier: GPL-2.0-or-later
"""Drive headless Chromium through its debugging pipe, with no network and no further package."""

from __future__ import annotations

import base64
import json
import os
import select
import shutil
import subprocess
from pathlib import Path
from typing import Any

TIMEOUT_S = 180
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars
    --remote-debugging-pipe""".split()
# The page answers a change of its address in a task of its own.
SETTLE = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def program() -> str | None:
    return shutil.which("chromium") or shutil.which("chromium-browser")


class Browser:
    """One tab. complaints has what its page logged or threw, and requests what it tried to load."""

    def __init__(self, profile: Path) -> None:
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] * (os.geteuid() == 0))]
        # Chromium reads commands from descriptor 3 and answers on 4.
        argv = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", str(program()), *flags]
        self._process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._unread = b""
        self._last_id = 0
        self._session: dict[str, str] = {}
        self._loaded = False
        self.complaints: list[Any] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Runtime", "Log", "Network", "Page":
            self.call(f"{domain}.enable")

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], TIMEOUT_S)[0], "Chromium is silent"
            piece = os.read(self._process.stdout.fileno(), 1 << 20)
            assert piece, "Chromium has ended"
            self._unread += piece
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.complaints.append(message["params"])
        elif method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        self._loaded |= method == "Page.loadEventFired"
        return message

    def call(self, method: str, **params: Any) -> Any:
        assert self._process.stdin
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != self._last_id:
            pass
        assert "result" in message, message
        return message["result"]

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, page: Path, *, dark: bool = False, width: int = 1280, view: str = "") -> None:
        """view is what follows the # in its address."""
        self.load("Page.navigate", url="about:blank")
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call(
            "Emulation.setDeviceMetricsOverride",
            **{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False},
        )
        self.load("Page.navigate", url=page.resolve().as_uri() + (view and f"#{view}"))

    def load(self, method: str, **params: Any) -> None:
        self.complaints, self.requests, self._loaded = [], [], False
        self.call(method, **params)
        while not self._loaded:
            self._receive()
        self.evaluate(SETTLE)

    def press(self, key: str, *, shift: bool = False) -> None:
        code = {"Enter": 13, "Tab": 9}.get(key, 0)
        facts = {"key": key, "modifiers": 8 * shift, "windowsVirtualKeyCode": code}
        self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" * (code == 13), **facts)
        self.call("Input.dispatchKeyEvent", type="keyUp", **facts)
        self.evaluate(SETTLE)

    def type(self, selector: str, text: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).select()")
        self.call("Input.insertText", text=text)

    def drag(self, selector: str, *shares: float, touch: bool = False) -> None:
        """Across an element, through places that are given as shares of its width."""
        box = self.evaluate(
            f"""(node => (node.scrollIntoView({{block: "center"}}), node.getBoundingClientRect()))
                (document.querySelector({json.dumps(selector)})).toJSON()"""
        )
        y = box["y"] + box["height"] / 2
        points = [{"x": box["x"] + share * box["width"], "y": y} for share in shares]
        steps = [(0, points[0]), *((1, point) for point in points[1:]), (2, points[-1])]
        for stage, point in steps:
            if touch:
                kind = ("touchStart", "touchMove", "touchEnd")[stage]
                self.call("Input.dispatchTouchEvent", type=kind, touchPoints=[point] * (stage < 2))
            else:
                kind = ("mousePressed", "mouseMoved", "mouseReleased")[stage]
                self.call("Input.dispatchMouseEvent", type=kind, button="left", **point)
        self.evaluate(SETTLE)

    def texts(self, selector: str) -> Any:
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{nodes}].map(node => node.textContent)")

    def click(self, selector: str, text: str) -> None:
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        self.evaluate(f"[...{nodes}].find(n => n.textContent === {json.dumps(text)}).click()")
        self.evaluate(SETTLE)

    def screenshot(self, path: Path, height: int | None = None) -> None:
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = {**size, "height": height or size["height"], "scale": 1}
        reply = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(reply["data"]))

    def close(self) -> None:
        """Chromium leaves when its pipe is closed."""
        try:
            self._process.communicate(timeout=30)
        finally:
            self._process.kill()
