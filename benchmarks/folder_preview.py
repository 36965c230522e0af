"""Times the Import tab's preview of a folder in a real browser, from choosing it to seeing the table.

    python -m benchmarks.folder_preview [FILES]

Everyone is on the register, with two files. Half have DICOM files that name them, and half JPEGs named by their number.
The pictures are small, which changes nothing, since a preview reads only the opening of each file.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from tests import images, pages
from tests.deployment import Deployment
from tests.services import chromium

FIRST_NUMBER = 100_000
SYLLABLES = ("ba", "ko", "mi", "ru", "sa", "te", "lo", "nu", "fi", "ga")


def surname_of(number: int) -> str:
    return "".join(SYLLABLES[int(digit)] for digit in str(number)).capitalize()


def write_folder(folder: Path, numbers: range) -> None:
    picture = images.retina(160)
    jpeg = images.encode(picture)
    folder.mkdir()
    for number in numbers:
        for side, letter in (("OD", "R"), ("OS", "L")):
            if number % 2:
                (folder / f"{number}_{side}_20261215.jpg").write_bytes(jpeg)
                continue
            tags = {"PatientID": str(number), "PatientName": f"{surname_of(number)}^Synthetic", "StudyDate": "20261215"}
            content = images.dicom_file([np.asarray(picture)], ImageLaterality=letter, **tags)
            (folder / f"IM{number}{letter}.dcm").write_bytes(content)


def processor_seconds() -> dict[str, float]:
    """Adds up the time that the server and the browser have each computed for, leaving out Playwright's own."""
    used = {"server": 0.0, "browser": 0.0}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess, IndexError):
            if "playwright" not in process.cmdline()[0]:
                used["browser" if "chrom" in process.name() else "server"] += sum(process.cpu_times()[:2])
    return used


def time_preview(page: Page, folder: Path, people: int) -> None:
    upload = page.get_by_role("button", name="Upload")
    page.evaluate("addEventListener('change', () => performance.mark('chosen'), { capture: true })")
    # Choosing is the file dialog's work, so the page is kept from hearing of it until that is done.
    page.evaluate("addEventListener('change', (event) => event.stopPropagation(), { capture: true, once: true })")
    chooser = page.get_by_label("Folder", exact=True)
    chooser.set_input_files(folder)
    page.wait_for_function("document.querySelector('[name=folder]').files.length > 0")
    used = processor_seconds()
    chooser.dispatch_event("change")
    page.locator("[data-ready]").wait_for()
    taken = page.evaluate(
        """async () => {
          await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
          return performance.measure("preview", "chosen").duration / 1000;
        }"""
    )
    computed = ", ".join(f"{name} {now - used[name]:.1f} s" for name, now in processor_seconds().items())
    print(f"Preview of {2 * people:,} files: {taken:.1f} s. Processor time: {computed}")
    totals = [int(each.replace(",", "")) for each in page.locator("[data-table] dd").all_inner_texts()]
    if totals != [2 * people, people, 0, people, 0, 0] or not upload.is_enabled():
        sys.exit(f"The preview is wrong: {totals}")

    page.get_by_label("How the files are named").fill("{number}_{side}_*")
    start = time.perf_counter()
    page.keyboard.press("Enter")
    page.locator("[data-ready]").wait_for()
    print(f"Again, with a corrected pattern: {time.perf_counter() - start:.1f} s")


def main() -> None:
    people = int(sys.argv[1] if sys.argv[1:] else 5000) // 2
    numbers = range(FIRST_NUMBER, FIRST_NUMBER + people)
    with tempfile.TemporaryDirectory() as name, Deployment(Path(name)) as system, sync_playwright() as playwright:
        folder = Path(name, "card")
        write_folder(folder, numbers)
        roster = Path(name, "roster.csv")
        roster.write_text("Name,Record number\n" + "".join(f"Synthetic {surname_of(n)},{n}\n" for n in numbers))
        system.start().run("import-people", roster).check_returncode()
        page = playwright.chromium.launch(**chromium()).new_page()
        page.set_default_timeout(600_000)
        pages.open_tab(pages.sign_in(page, system, "administrator"), "Import")
        time_preview(page, folder, people)


if __name__ == "__main__":
    main()
