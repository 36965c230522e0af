"""Measures a screening day on the phone: searching its list offline, the taps that a visit takes, and the app's size.

Usage: python -m benchmarks.field_day [PEOPLE]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import httpx
from PIL import ImageOps
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.phone import SLOWDOWN, slowed
from benchmarks.register import roster, synthetic_people
from benchmarks.timing import spread
from tests import images, pages
from tests.capture import inside
from tests.capture.screening_day import book_today
from tests.deployment import Deployment
from tests.services import chromium

SEARCHES = ("m", "mo", "Mohamed", "Muhammad Ali", "fatima mens", "H-0000042", "42", "village 7", "0241", "nobody")
ROUNDS = 3
PATIENCE = 300_000
# From the key to the end of the frame that shows the matches.
TO_MATCHES = """async ([box, text]) => {
  const start = performance.now();
  box.value = text;
  box.dispatchEvent(new InputEvent("input", { bubbles: true }));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return (performance.now() - start) / 1000;
}"""
COUNT_TAPS = "() => { window.taps = 0; addEventListener('pointerdown', () => window.taps++, true); }"


def measure_shell(phone: Page, system: Any) -> None:  # noqa: ANN401 - a test's deployment
    urls = [url for url in inside.storage(phone)["cached"] if not url.endswith(".wasm") and "/models/" not in url]
    files = [httpx.get(url).raise_for_status() for url in [*urls, f"{system.url}/capture/service-worker.js"]]
    sent = sum(each.num_bytes_downloaded for each in files)
    whole = sum(len(each.content) for each in files)
    print(f"The shell: {sent / 1e3:.0f} KB as sent, {whole / 1e3:.0f} KB unpacked")


def measure_search(phone: Page, passphrase: str, name: str) -> None:
    phone.context.set_offline(True)
    phone.reload()
    pages.unlock(phone)
    phone.get_by_label("Passphrase").fill(passphrase)
    phone.get_by_role("button", name="Show names").click()
    expect(phone.get_by_label("Passphrase")).to_have_count(0)
    phone.get_by_role("link", name="New visit").click()
    box = phone.get_by_label("Search the list").element_handle()
    meter = phone.context.new_cdp_session(phone)
    meter.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_seconds() -> float:
        metrics = meter.send("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))

    # The processor's time says what a search costs even while other work shares the machine.
    costs = []
    for text in SEARCHES:
        before = busy_seconds()
        phone.evaluate(TO_MATCHES, [box, text])
        costs.append(busy_seconds() - before)
    print(f"A search's processor time, not slowed: {spread(costs)}", flush=True)
    with slowed():
        taken = [phone.evaluate(TO_MATCHES, [box, text]) for text in SEARCHES * ROUNDS]
    print(f"A search, offline and slowed {SLOWDOWN} times: {spread(taken)}, slowest {max(taken) * 1000:.0f} ms")
    box.fill(name)
    expect(phone.get_by_role("button", name=name).first).to_be_visible()
    phone.get_by_role("link", name="All visits").click()


def measure_taps(phone: Page, reference: str, name: str) -> None:
    """Counts from the list of visits to the result, with the live camera. Typing is not counted."""
    phone.evaluate(COUNT_TAPS)
    phone.get_by_role("link", name="New visit").click()
    expect(phone.get_by_label("Search the list")).to_be_focused()
    phone.keyboard.type(reference)
    phone.get_by_role("button", name=name).first.click()
    pages.start_visit(phone)
    pages.eye_card(phone, "right").get_by_role("button", name="Camera").click()
    for keep in ("go on to the other eye", "Use this photograph"):
        phone.get_by_role("button", name="Take photograph").click()
        phone.get_by_role("button", name=keep).click()
    pages.finish(phone)
    expect(phone.get_by_role("heading", name="What to say")).to_be_visible()
    print(f"A returning person's two-eye visit: {phone.evaluate('taps')} taps")


def main(count: int) -> None:
    people = list(synthetic_people(range(count)))
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder)) as system, sync_playwright() as playwright:
        Path(folder, "people.csv").write_text(roster(range(count)))
        system.start().run("import-people", Path(folder, "people.csv"), "--data", system.data).check_returncode()
        book_today(system)
        frame = Path(folder, "camera.mjpeg")
        frame.write_bytes(images.encode(ImageOps.pad(images.retina(960), (1280, 960))))
        fakes = ("--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream")
        browser = playwright.chromium.launch(**chromium(*fakes, f"--use-file-for-fake-video-capture={frame}"))
        phone = browser.new_page(**pages.PHONE)
        phone.set_default_timeout(PATIENCE)
        pages.open_phone(phone, system, with_models=False)
        for awaited in (f"People on your list: {count}", "Ready to check"):
            phone.get_by_text(awaited).wait_for()
        measure_shell(phone, system)
        measure_search(phone, pages.protect_names(phone), people[-1]["name"])
        measure_taps(phone, people[-1]["reference"], people[-1]["name"])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
