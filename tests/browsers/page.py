"""Using a page by its words, through any WebDriver."""

import base64
import time

from tests.browsers.drivers import PATIENCE, DriverError

FIND = """const [selector, text] = arguments;
const found = [...document.querySelectorAll(selector)].find(
  (each) => each.getClientRects().length && !each.disabled && each.textContent.includes(text));
const element = found?.control ?? found ?? null;
element?.scrollIntoView({ block: "center" });
return document.body.ariaBusy === "true" ? null : element;"""
# A driver can't close the system's own file dialog.
NO_DIALOG = 'addEventListener("click", (event) => event.target.type === "file" && event.preventDefault(), true);'


class Page:
    def __init__(self, send):
        self.send = send

    def run(self, script, *arguments):
        return self.send("ExecuteScript", script=script, args=arguments)

    def text(self):
        return self.run("return document.body.innerText")

    def until(self, check, what):
        """Tries again while the screen is being redrawn. On giving up, says what it showed."""
        deadline = time.monotonic() + PATIENCE / 5
        problem = None
        while time.monotonic() < deadline:
            try:
                if outcome := check():
                    return outcome
            except DriverError as error:
                problem = error
            time.sleep(0.5)
        message = f"No {what!r} ({problem}) in:\n{self.text()}"
        raise AssertionError(message)

    def shows(self, text):
        self.until(lambda: text in self.text(), text)

    def _use(self, command, selector, words, **more):
        def attempt():
            element = self.run(FIND, selector, words)
            return element and [self.send(command, id=next(iter(element.values())), **more)]

        self.until(attempt, words)

    def tap(self, words, within=""):
        self._use("ElementClick", f"{within} :is(button, a, label)", words)

    def fill(self, label, text):
        self._use("ElementSendKeys", "label", label, text=text)

    def choose(self, path, within):
        self.run(NO_DIALOG)
        self.tap("Choose a file", within)
        chooser = self.until(lambda: self.run('return document.querySelector("input[type=file]")'), "chooser")
        self.send("ElementSendKeys", id=next(iter(chooser.values())), text=str(path))

    def save_screenshot(self, path):
        path.write_bytes(base64.b64decode(self.send("TakeScreenshot")))
