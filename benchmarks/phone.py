"""Measures the phone app in Chromium: its size, its speed on a slow processor, its uploads, and a long day offline.

Usage: python -m benchmarks.phone FOLDER_OF_CAMERA_FILES [DATA_SET...]

With no data set, it measures only the size and the speed.
"""

import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import psutil
from playwright.sync_api import Page, Route, expect, sync_playwright

from benchmarks.timing import as_handheld_jpeg, seconds, spread
from okulo.common.image_files import find_files
from okulo_training.examples import read_examples
from okulo_vision.analyser import shared_analyser
from tests import images, pages
from tests.capture import inside
from tests.deployment import Deployment
from tests.services import chromium

SLOWDOWN = 4
SLICE_SECONDS = 0.005
ROUNDS = 4
IMAGES = 200
VISITS = 200
TO_VERDICT = """() => { const at = (name) => performance.getEntriesByName(name).at(-1).startTime;
  return (at("okulo:verdict") - at("okulo:chosen")) / 1000; }"""
IN_THE_WORKER = """async () => { const start = performance.now();
  await vision("examine", await createImageBitmap(document.querySelector("dialog img")), false);
  return performance.now() - start; }"""


@contextmanager
def slowed() -> Iterator[None]:
    """Pauses our own browser's renderers three quarters of the time. DevTools' throttle doesn't reach workers."""
    renderers = [
        each.pid for each in psutil.Process().children(recursive=True) if "--type=renderer" in " ".join(each.cmdline())
    ]
    done = threading.Event()

    def cycle() -> None:
        while not done.is_set():
            for order, share in ((signal.SIGSTOP, SLOWDOWN - 1), (signal.SIGCONT, 1)):
                for pid in renderers:
                    with suppress(ProcessLookupError):
                        os.kill(pid, order)
                time.sleep(share * SLICE_SECONDS)

    (thread := threading.Thread(target=cycle)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def measure_size(phone: Page, system: Any) -> None:  # noqa: ANN401
    with httpx.Client(headers={"Authorization": f"Bearer {system.demo['device_token']}"}) as client:
        urls = [*inside.storage(phone)["cached"], f"{system.url}/capture/service-worker.js"]
        sizes = {url: client.get(url).raise_for_status().num_bytes_downloaded for url in urls}
    shell = sum(size for url, size in sizes.items() if "runtime-" not in url and "/models/" not in url)
    print(f"As sent: the shell {shell / 1e3:.0f} KB, and with models and runtime {sum(sizes.values()) / 1e6:.1f} MB")


def measure_speed(phone: Page, photographs: list[bytes]) -> None:
    def run() -> None:
        taken = []
        in_worker = []
        for photograph in photographs * ROUNDS:
            pages.choose(phone, "left", pages.as_file(photograph))
            phone.wait_for_function("() => document.querySelector('dialog img')?.naturalWidth")
            taken.append(phone.evaluate(TO_VERDICT))
            in_worker.append(phone.evaluate(IN_THE_WORKER))
            phone.get_by_role("button", name="Discard").click()
        print(f"{spread(taken)}; a job wholly inside the worker {median(in_worker):.0f} ms", flush=True)

    pages.register(phone, "Timed")
    print("File to verdict at full speed:", end=" ")
    run()
    print(f"Slowed {SLOWDOWN} times:", end=" ")
    with slowed():
        run()
    phone.get_by_role("link", name="All visits").click()


def measure_uploads(examine: Any, name: str, files: list[bytes]) -> None:  # noqa: ANN401
    sizes = []
    same_grade = 0
    same_triage = 0
    agreed = 0
    for file in files:
        verdict, upload = examine(file)
        before, after = (shared_analyser().analyse_bytes(each).summary() for each in (file, upload))
        sizes.append(len(upload))
        same_grade += before.get("grade") == after.get("grade")
        same_triage += before["triage"] == after["triage"]
        agreed += (verdict["triage"], not verdict["fault"]) == (after["triage"], after["gradable"])
    print(f"{len(files)} {name}: median {median(sizes) / 1e3:.0f} KB; stage unchanged {same_grade},", end=" ")
    print(f"triage unchanged {same_triage}; phone and server agree {agreed}", flush=True)


def measure_a_day_offline(phone: Page, system: Any) -> None:  # noqa: ANN401
    rng = random.Random(0)  # noqa: S311
    before = [system.count(f"screening_{table}") for table in ("visit", "capture")]
    phone.context.set_offline(True)
    for number in range(VISITS):
        pages.register(phone, f"Person {number}", f"020{number:07}")
        for side in ("right", "left"):
            pages.photograph(phone, side, pages.as_file(images.dicom(images.retina(200 + number), side[0].upper())))
        pages.finish(phone)

    def drop_some(route: Route) -> None:
        """Fails a fifth of requests: half before the server has them, half after."""
        if (chance := rng.random()) > 0.2:
            return route.continue_()
        if chance > 0.1:
            route.fetch()
        return route.abort()

    phone.context.route("**/api/v1/**", drop_some)
    phone.context.set_offline(False)
    taken = seconds(lambda: expect(phone.get_by_text("Everything is sent")).to_be_visible(timeout=3_600_000))
    visits, captures = (
        system.count(f"screening_{table}") - was for table, was in zip(("visit", "capture"), before, strict=True)
    )
    print(
        f"{VISITS} visits of two images over a dropping link: {visits} visits and {captures} images, in {taken:.0f} s"
    )


def main(camera_files: list[Path], data_sets: list[Path]) -> None:
    examples = [each for path in data_sets for each in read_examples(path) if each.split == "test"]
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder)) as system, sync_playwright() as playwright:
        phone = pages.open_phone(playwright.chromium.launch(**chromium()).new_page(**pages.PHONE), system.start())
        examine = inside.examiner(phone, system)
        measure_size(phone, system)
        measure_speed(phone, list(map(as_handheld_jpeg, camera_files)))
        if not data_sets:
            return
        measure_uploads(examine, "camera files", [path.read_bytes() for path in camera_files])
        measure_uploads(
            examine, "test images", [each.path.read_bytes() for each in examples[:: len(examples) // IMAGES][:IMAGES]]
        )
        measure_a_day_offline(phone, system)


if __name__ == "__main__":
    main(find_files([Path(sys.argv[1])]), list(map(Path, sys.argv[2:])))
