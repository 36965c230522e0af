"""Measures sealed upload to result, as a share of the speed of `okulo analyse` on the same files.

Usage: python -m benchmarks.upload_share FOLDER_OF_FUNDUS_PHOTOGRAPHS [UPLOADS]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.timing import as_handheld_jpeg
from okulo.common.image_files import find_files
from tests.deployment import Deployment, json_lines, okulo
from tests.services import eventually

DIFFERENT_PHOTOGRAPHS = 40


def write_camera_folder(folder: Path, source: Path, count: int) -> None:
    """Writes both eyes of each person. Bytes after a JPEG's end make it a new file of the same picture."""
    found = find_files([source])
    photographs = [as_handheld_jpeg(path) for path in found[:: max(1, len(found) // DIFFERENT_PHOTOGRAPHS)]]
    folder.mkdir()
    for number, photograph in enumerate(islice(cycle(photographs), count)):
        side = "OS" if number % 2 else "OD"
        (folder / f"MRN{10_000 + number // 2}_{side}.jpg").write_bytes(photograph + str(number).encode())


def cpu_seconds() -> float:
    """Adds up the processor time of this benchmark's processes, living and ended."""
    living = [each.cpu_times() for each in psutil.Process().children(recursive=True)]
    return os.times().children_user + os.times().children_system + sum(each.user + each.system for each in living)


def measure(name: str, count: int, work: Callable[[], list[dict[str, object]]]) -> tuple[float, float]:
    cpu_before = cpu_seconds()
    start = time.monotonic()
    rows = work()
    wall = time.monotonic() - start
    cpu = cpu_seconds() - cpu_before
    if sum(bool(row["triage"]) for row in rows) != count:
        sys.exit(f"{name} did not give a result for each file.")
    print(f"{name}: {count / wall:.1f} a second, and {1000 * cpu / count:.0f} ms of processor time each", flush=True)
    return wall, cpu


def main(folder: Path, source: Path, count: int) -> None:
    write_camera_folder(files := folder / "files", source, count)
    alone = measure("okulo analyse", count, lambda: json_lines(okulo("analyse", files, "--jsonl")))
    with Deployment(folder) as system:
        system.start()
        eventually(lambda: not system.count("analysis_job"), 600)
        served = measure("okulo upload --wait", count, lambda: system.upload(files, "--wait"))
        print(f"The share is {alone[0] / served[0]:.0%} by the clock, and {alone[1] / served[1]:.0%} by CPU time.")
        start = time.monotonic()
        eventually(lambda: not system.count("screening_capture WHERE image = ''"), 3600)
        print(f"The last of the readers' copies was made {time.monotonic() - start:.0f} s later.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 400)
