"""Headless Chromium on a lab's machine."""
import base64
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab import Lab
from process import PATIENCE_S, until
from selenium import webdriver
from selenium.common.exceptions import ElementClickInterceptedException, StaleElementReferenceException
from selenium.webdriver.remote.file_detector import UselessFileDetector
from selenium.webdriver.remote.remote_connection import RemoteConnection
from services import await_port

DRIVER_PORT = 9515
LAPTOP, PHONE = (1280, 800), (360, 760)


class _Connection(RemoteConnection):
    """Reaches the driver from inside its machine."""

    def __init__(self, lab: Lab, machine: str) -> None:
        super().__init__(f"http://127.0.0.1:{DRIVER_PORT}", ignore_proxy=True)
        self._lab, self._machine = lab, machine
        self._commands["devtools"] = ("POST", "/session/$sessionId/goog/cdp/execute")

    def execute(self, command: str, params: Any) -> Any:
        with self._lab.inside(self._machine):
            return super().execute(command, params)  # type: ignore[no-untyped-call]


class Browser:
    def __init__(self, lab: Lab, machine: str, url: str) -> None:
        lab.start(machine, "chromedriver", f"--port={DRIVER_PORT}", env={"TMPDIR": lab.dir / machine})
        await_port(lab, machine, "tcp", DRIVER_PORT)
        options: Any = webdriver.ChromeOptions()
        for flag in "--headless=new", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server":
            options.add_argument(flag)
        if os.geteuid() == 0:  # Chromium's sandbox cannot start as root
            options.add_argument("--no-sandbox")
        self.driver: Any = webdriver.Remote(_Connection(lab, machine), options=options)
        self.driver.file_detector = UselessFileDetector()  # or typing a file's path would upload the file
        self._resize(*LAPTOP)
        self.driver.get(url)

    def script(self, source: str, *args: object) -> Any:
        return self.driver.execute_script(source, *args)

    def devtools(self, command: str, **params: object) -> Any:
        return self.driver.execute("devtools", {"cmd": command, "params": params})["value"]

    def all(self, selector: str, text: str = "") -> list[Any]:
        """The visible elements that have this text, as of now."""
        return list(self.script("return [...document.querySelectorAll(arguments[0])].filter(each => "
                                "each.checkVisibility() && each.textContent.includes(arguments[1]))", selector, text))

    def find(self, selector: str, text: str = "", seconds: float = PATIENCE_S) -> Any:
        """Waits for one."""
        try:
            return until(lambda: self.all(selector, text), f"{selector} with {text!r}", seconds)[0]
        except AssertionError as missing:
            raise AssertionError(f"{missing}, in:\n{self.text('body')}\n{self.faults()}") from None

    def gone(self, selector: str, text: str = "") -> None:
        until(lambda: not self.all(selector, text), f"{selector} with {text!r} to go")

    def text(self, selector: str) -> str:
        return str(self.script("return document.querySelector(arguments[0]).innerText", selector))

    def click(self, selector: str, text: str = "") -> None:
        """Tries again if a dialog that is about to close is in the way, or the page has just changed."""
        def clicked() -> bool:
            with suppress(ElementClickInterceptedException, StaleElementReferenceException):
                self.find(selector, text).click()
                return True
            return False

        until(clicked, f"a click on {selector} with {text!r}")

    def view(self, name: str) -> None:
        self.click("nav a", name)

    def fill(self, form: str, **fields: object) -> Any:
        """Types over what the fields hold, and returns the last."""
        for name, value in fields.items():
            field = self.find(f"{form} [name={name}]")
            field.send_keys(webdriver.Keys.CONTROL, "a")
            field.send_keys(str(value) or webdriver.Keys.DELETE)
        return field

    def submit(self, form: str, **fields: object) -> None:
        self.fill(form, **fields).send_keys("\n")

    def value(self, form: str, name: str) -> str:
        return str(self.find(f"{form} [name={name}]").get_property("value"))

    def faults(self) -> list[Any]:
        """What has gone wrong in the page's own code since the last call."""
        return [each for each in self.driver.get_log("browser") if each["source"] in ("javascript", "security")]

    def reload(self) -> None:
        self.driver.refresh()
        self.find("main .view")

    def lasts(self, name: str, selector: str, text: str = "") -> Any:
        """Waits for something to be shown, insists that a reload shows it too, and looks at the page."""
        self.find(selector, text)
        self.reload()
        self.find(selector, text)
        self.look(name)
        return self.find(selector, text)

    def _resize(self, width: int, height: int) -> None:
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                      mobile=False)

    def look(self, name: str) -> None:
        """Checks the view on a phone and a laptop. SCREENSHOTS names a folder for pictures, in light and dark."""
        text = self.text("body")
        assert not [word for word in ("--", "Ctrl-C", "undefined", "NaN", "[object") if word in text], text
        folder = os.environ.get("SCREENSHOTS")
        for device, (width, height) in ("phone", PHONE), ("laptop", LAPTOP):
            self._resize(width, height)
            assert self.script("return document.documentElement.scrollWidth") <= width, f"{name} scrolls sideways"
            if folder and not self.all("dialog"):
                self._resize(width, max(height, self.script("return document.documentElement.scrollHeight")))
            for scheme in ("light", "dark") if folder else ():
                self.devtools("Emulation.setEmulatedMedia",
                              features=[{"name": "prefers-color-scheme", "value": scheme}])
                picture = self.devtools("Page.captureScreenshot", optimizeForSpeed=True)["data"]
                Path(str(folder), f"{name}-{device}-{scheme}.png").write_bytes(base64.b64decode(picture))
        self._resize(*LAPTOP)
        assert not self.faults()
