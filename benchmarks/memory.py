"""Measures embedded mode's memory over a long run, as the proportional set size of all its processes together.

Usage: python -m benchmarks.memory FOLDER_OF_DISEASED_PHOTOGRAPHS [COUNT]
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median_high
from typing import Any

import psutil

from benchmarks.serving import send_visit
from benchmarks.timing import as_handheld_jpeg
from okulo.api.client import Client
from okulo.common.image_files import find_files
from tests import images
from tests.deployment import Deployment
from tests.faults import family
from tests.services import eventually

BATCH = 100
REPORTS = 10


def send(system: Any, diseased: list[bytes], batches: range) -> None:  # noqa: ANN401
    """Sends batches of visits. Each has one full-size diseased eye, and ends only when its lesion map is made."""
    healthy = images.encode(images.retina(1000))
    with closing(Client(system.url, system.demo["device_token"])) as client:
        for batch in batches:
            send_visit(client, healthy, diseased[batch % len(diseased)])
            for _ in range(BATCH // 2 - 1):
                send_visit(client, healthy, healthy)
            eventually(lambda: not system.count("analysis_job"), 600)


def main(source: Path, count: int) -> None:
    diseased = list(map(as_handheld_jpeg, find_files([source])))
    step = max(1, count // BATCH // REPORTS)
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder)) as system, ThreadPoolExecutor() as pool:
        system.env["OKULO_JOB_SECONDS"] = "600"
        processes = family(psutil.Process(system.start().processes["web"].pid))
        for first in range(0, count // BATCH, step):
            sending = pool.submit(send, system, diseased, range(first, first + step))
            samples = []
            while not sending.done():
                samples.append(sum(each.memory_full_info().pss for each in processes) // 2**20)
                time.sleep(0.1)
            sending.result()
            usual = median_high(samples)
            print(f"To {(first + step) * BATCH} photographs: median {usual} MB, peak {max(samples)} MB", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 20_000)
