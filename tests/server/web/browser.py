"""Headless Chromium that can reach nothing but this machine."""

import contextlib
import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

PATIENCE_SECONDS = int(os.environ.get("PATIENCE_SECONDS", 300))
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
    "--enable-features=BackForwardCache",
]


class Browser(webdriver.Chrome):
    def find(self, selector):
        return self.wait(lambda: self.find_all(selector), selector)[0]

    def find_all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        script = "return document.querySelector(arguments[0])?.innerText ?? ''"
        return self.execute_script(script, selector)

    def wait(self, condition, what):
        waiting = WebDriverWait(self, PATIENCE_SECONDS, 0.1, [StaleElementReferenceException])
        try:
            return waiting.until(lambda _: condition())
        except TimeoutException:
            raise AssertionError(f"no {what} at {self.current_url}:\n{self.text()}") from None

    def wait_for_text(self, part, selector="main"):
        self.wait(lambda: part in self.text(selector), part)

    def click(self, selector):
        """A live page may replace the element between finding and clicking."""
        self.wait(lambda: self.find(selector).click() or True, selector)

    def leave_by(self, selector):
        """Clicks, and waits for the page that this loads."""
        start = "return performance.timeOrigin"
        before = self.execute_script(start)
        self.click(selector)
        self.wait(lambda: self.execute_script(start) != before, f"page after {selector}")
        self.wait(lambda: self.execute_script("return document.readyState") == "complete", "load")

    def value(self, name):
        return self.find(f"[name={name}]").get_attribute("value")

    def fill(self, **fields):
        for name, text in fields.items():
            field = self.find(f"[name={name}]")
            self.wait(field.is_displayed, name)
            field.clear()
            field.send_keys(text)

    def download(self, selector, name):
        """The text of the file that a click saves."""
        folder = Path("downloads").resolve()
        saving = {"behavior": "allow", "downloadPath": str(folder)}
        self.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
        self.click(selector)
        path = folder / name
        self.wait(lambda: path.exists() and path.stat().st_size, name)
        return path.read_text()

    def emulate(self, width, dark=False, height=900):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})

    def overflows(self):
        return self.execute_script("return document.documentElement.scrollWidth > innerWidth")

    def complaints(self):
        """Errors of scripts and breaches of the security policy, since the last call."""
        return [line for line in self.get_log("browser") if line["source"] != "network"]


@contextlib.contextmanager
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    chromium = Browser(service=Service(shutil.which("chromedriver")), options=options)
    try:
        chromium.emulate(1200)
        yield chromium
    finally:
        chromium.quit()
