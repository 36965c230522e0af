"""Times `okulo station` beside a server on the same machine, or kills it and cuts it off at random.

Usage: python -m benchmarks.station speed FOLDER_OF_PHOTOGRAPHS
       python -m benchmarks.station faults [FILES [SEED]]
"""

import io
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import psutil
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.timing import as_handheld_jpeg, seconds, spread
from tests.deployment import Deployment
from tests.services import chromium, eventually
from tests.station import cameras
from tests.station.running import RunningStation, Wire, check_each_arrived_once, storm

COMPRESSED = 100
UNCOMPRESSED = 20
SHUTTERS = 10
_numbers = count(1001)


def as_dicom(jpeg: bytes, reference: str, *, compressed: bool = True) -> bytes:
    tags = {"streams": [jpeg], "PhotometricInterpretation": "YBR_FULL_422"} if compressed else {}
    return bytes(cameras.dicom(reference, "R", "", Image.open(io.BytesIO(jpeg)), **tags))


def cpu_seconds(station: Any) -> float:  # noqa: ANN401 - a test's helper
    return sum(psutil.Process(station.process.pid).cpu_times()[:2])


def time_receiving(station: Any, jpegs: Sequence[bytes], scratch: Path, *, compressed: bool) -> None:  # noqa: ANN401
    paths = [scratch / f"{number}.dcm" for number in range(COMPRESSED if compressed else UNCOMPRESSED)]
    for path, jpeg in zip(paths, cycle(jpegs), strict=False):
        path.write_bytes(as_dicom(jpeg, f"B{next(_numbers)}", compressed=compressed))
    before = cpu_seconds(station)
    began = time.perf_counter()
    sent = cameras.call("storescu", station.port, "-v", "-R", "-xy" if compressed else "-xe", *paths)
    taken = time.perf_counter() - began
    if sent.stderr.count("(Success)") != len(paths):
        sys.exit(sent.stderr)
    megabytes = sum(path.stat().st_size for path in paths) / len(paths) / 1e6
    eventually(lambda: not station.waiting(), 600)
    cpu = (cpu_seconds(station) - before) / len(paths)
    print(f"C-STORE, {megabytes:.1f} MB each: {len(paths) / taken:.1f} a second;", end=" ")
    print(f"{1000 * cpu:.0f} ms of the station's CPU to receive, check and send each", flush=True)


def time_verdicts(station: Any, jpegs: Sequence[bytes], scratch: Path) -> None:  # noqa: ANN401
    """Times from the camera starting to hand a file over until the open page shows that person's result."""

    def by_dicom(jpeg: bytes, reference: str) -> Callable[[], object]:
        (scratch / "one.dcm").write_bytes(as_dicom(jpeg, reference))
        return lambda: cameras.call("storescu", station.port, "-R", "-xy", scratch / "one.dcm")

    def by_folder(jpeg: bytes, reference: str) -> Callable[[], object]:
        return lambda: (station.watched / f"{reference}_OD.jpg").write_bytes(jpeg)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(**chromium()).new_page(bypass_csp=True)
        page.goto(station.page)
        shown = "who => document.querySelector('#latest:has([data-result])')?.textContent.includes(who)"
        for name, prepare in (("C-STORE", by_dicom), ("folder", by_folder)):
            taken = []
            for jpeg in islice(cycle(jpegs), SHUTTERS):
                reference = f"B{next(_numbers)}"
                shutter = prepare(jpeg, reference)
                began = time.perf_counter()
                shutter()
                page.wait_for_function(f"() => ({shown})('{reference}')")
                taken.append(time.perf_counter() - began)
                eventually(lambda: not station.waiting())
            print(f"Shutter to result on the page, by {name}: {spread(taken)}, slowest {max(taken):.2f} s", flush=True)


@contextmanager
def server() -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder)) as system:
        yield system.start()


def time_all(photographs: Path) -> None:
    jpegs = [as_handheld_jpeg(path) for path in sorted(photographs.glob("*.jpg"))[:SHUTTERS]]
    with server() as system, RunningStation(system.folder, system.url, system.demo["device_token"]) as station:
        print(f"Started in {seconds(station.start):.1f} s", flush=True)
        eventually(lambda: "Connected" in station.log.read_text())
        time_verdicts(station, jpegs, system.folder)
        time_receiving(station, jpegs, system.folder, compressed=True)
        time_receiving(station, jpegs, system.folder, compressed=False)


def inflict_faults(files: int = 500, seed: int = 1) -> None:
    with (
        server() as system,
        Wire(system.port) as wire,
        RunningStation(system.folder, wire.url, system.demo["device_token"]) as station,
    ):
        faults = storm(station.start(), wire, files, seed)
        check_each_arrived_once(system, station, files)
    print(f"{files} files, and none lost or doubled, through these faults: {faults}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["speed", folder]:
            time_all(Path(folder))
        case ["faults", *numbers]:
            inflict_faults(*map(int, numbers))
        case _:
            sys.exit(__doc__)
