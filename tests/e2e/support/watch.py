"""The servers of jm dashboard and jm metrics, and a browser for the first."""

import http.client
import json
import os
import shutil
from urllib.parse import urlsplit

from harness import PATIENCE, until

CHROMIUM_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Server:
    def __init__(self, lab, *argv, **options):
        self.command = lab.jm_spawn(*argv, **options)
        until(lambda: "\n" in self.command.out or self.command.status is not None)
        assert self.command.status is None, self.command.err
        self.url = self.command.out.splitlines()[0]
        self.address, self.path = urlsplit(self.url)[1:3]

    def ask(self, path="", method="GET", **headers):
        """A path without a leading slash goes after the URL's own. The answer has `text`."""
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        connection.request(method, path if path[:1] == "/" else self.path + path, headers=headers)
        answer = connection.getresponse()
        answer.text = answer.read().decode()
        connection.close()
        return answer

    def view(self, path):
        answer = self.ask(f"view/{path}")
        assert answer.status == 200, answer.text
        return json.loads(answer.text)

    def stop(self):
        self.command.process.terminate()
        self.command.finish(0)


class Browser:
    def __init__(self, folder):
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service

        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in (*CHROMIUM_FLAGS, f"--user-data-dir={folder}"):
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)
        self.script = self.driver.execute_script

    def look(self, width=1200, height=800, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.script(script, selector)

    def sees(self, text, selector="main"):
        __tracebackhide__ = True
        until(lambda: any(text in each for each in self.texts(selector)), f"{text!r} in {selector}")

    def find(self, selector):
        return until(lambda: self.driver.find_elements("css selector", selector), selector)[0]

    def click(self, selector):
        self.find(selector).click()

    def press(self, selector, clicks=1):
        """Moves the mouse there, and gives the last of so many quick clicks."""
        box = self.script("return arguments[0].getBoundingClientRect()", self.find(selector))
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", place | {"type": "mouseMoved"})
        for kind in ("mousePressed", "mouseReleased") if clicks else ():
            event = place | {"type": kind, "button": "left", "clickCount": clicks}
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def orders(self):
        """What its buttons have asked of the server."""
        asked = self.script("return performance.getEntriesByType('resource').map(e => e.name)")
        return [url.partition("/do/")[2] for url in asked if "/do/" in url]

    def keep(self, name):
        """Saves a picture for people to look at, if JM_SCREENSHOTS names a folder."""
        if folder := os.environ.get("JM_SCREENSHOTS"):
            self.driver.save_screenshot(f"{folder}/{name}.png")

    def complaints(self):
        """Errors in scripts, and whatever the page's policy blocked."""
        return [line for line in self.driver.get_log("browser") if line["source"] != "network"]
