"""Headless Chromium on a lab's machine. Use it inside `with lab.inside(machine)`."""
import os
from pathlib import Path
from typing import Any

from lab import Lab
from process import until
from selenium import webdriver
from services import await_port

DRIVER_PORT = 9515


class Browser:
    def __init__(self, lab: Lab, machine: str, url: str) -> None:
        lab.start(machine, "chromedriver", f"--port={DRIVER_PORT}", env={"TMPDIR": lab.dir / machine})
        await_port(lab, machine, "tcp", DRIVER_PORT)
        options: Any = webdriver.ChromeOptions()
        for flag in "--headless=new", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server":
            options.add_argument(flag)
        if os.geteuid() == 0:  # Chromium's sandbox cannot start as root
            options.add_argument("--no-sandbox")
        options.ignore_local_proxy_environment_variables()
        self.driver: Any = webdriver.Remote(f"http://127.0.0.1:{DRIVER_PORT}", options=options)
        self.driver.set_window_size(1000, 800)
        self.driver.get(url)

    def script(self, source: str, *args: object) -> Any:
        return self.driver.execute_script(source, *args)

    def devtools(self, command: str, **params: object) -> None:
        self.driver.command_executor._commands["devtools"] = ("POST", "/session/$sessionId/goog/cdp/execute")
        self.driver.execute("devtools", {"cmd": command, "params": params})

    def find(self, selector: str, text: str = "") -> Any:
        """Waits for a visible element that has this text."""
        def found() -> Any:
            return self.script("return [...document.querySelectorAll(arguments[0])].find(each => "
                               "each.checkVisibility() && each.textContent.includes(arguments[1]))", selector, text)

        return until(found, f"{selector} with {text!r}")

    def view(self, name: str) -> None:
        self.find("nav a", name).click()

    def submit(self, form: str, **fields: object) -> None:
        """Types into the fields, and presses Enter."""
        for name, value in fields.items():
            field = self.find(f"{form} [name={name}]")
            field.clear()
            field.send_keys(str(value))
        field.send_keys("\n")

    def look(self, name: str) -> None:
        """Checks the view in light and dark, wide and on a phone. SCREENSHOTS names a folder for pictures of it."""
        for scheme, width in ("dark", 360), ("light", 1000):
            self.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
            self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=760, deviceScaleFactor=1,
                          mobile=False)
            assert self.script("return document.documentElement.scrollWidth") <= width, f"{name} scrolls sideways"
            if folder := os.environ.get("SCREENSHOTS"):
                self.driver.save_screenshot(str(Path(folder, f"{name}-{scheme}.png")))
