"""Throughput, latency and memory, through `okulo analyse`, `okulo upload` and the API.

Usage: python -m benchmarks.serving FOLDER_OF_FUNDUS_PHOTOGRAPHS [UPLOADS]
"""

import sys
import tempfile
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psutil

from benchmarks.timing import as_handheld_jpeg, peak_megabytes, seconds, signed_in, spread
from okulo.api.client import Client
from okulo.image_files import find_files
from tests import images
from tests.deployment import Deployment, okulo
from tests.services import eventually, free_port, run_postgres

PHONES = 200


def send_visit(client: Client, *photographs: bytes) -> uuid.UUID:
    """Bytes after a JPEG's end make it a new capture without changing the picture."""
    visit = uuid.uuid4()
    person = {"participant": visit, "identity": {"name": visit.hex}, "consent": "given"}
    client.start_visit(visit, person | {"captured_at": datetime.now(UTC)})
    for eye, photograph in zip(("right", "left"), photographs, strict=False):
        client.add_capture(capture := uuid.uuid4(), visit, eye, photograph + capture.bytes)
    client.finish_visit(visit)
    return capture


def time_one_at_a_time(system: Any, photographs: list[bytes]) -> None:  # noqa: ANN401
    def upload_and_wait(photograph: bytes) -> None:
        capture = send_visit(client, photograph)
        while not client.capture_state(capture)["result"]:
            time.sleep(0.01)

    taken = []
    with closing(Client(system.url, system.demo["device_token"])) as client:
        for photograph in photographs * 2:
            eventually(lambda: not system.count("screening_job"))
            taken.append(seconds(partial(upload_and_wait, photograph)))
    print("  upload to result when idle:", spread(taken), flush=True)


def time_many_phones(system: Any) -> None:  # noqa: ANN401
    statuses: Counter[int] = Counter()
    photograph, reader, taken = images.encode(images.retina(1600), quality=92), signed_in(system, "ophthalmologist"), []
    phones = [Client(system.url, system.demo["device_token"]) for _ in range(PHONES)]
    for phone in phones:
        phone._http.event_hooks["response"] = [lambda response: statuses.update([response.status_code])]  # noqa: SLF001
    with ThreadPoolExecutor(PHONES) as pool:
        syncing = [pool.submit(send_visit, phone, photograph, photograph) for phone in phones]
        while not all(each.done() for each in syncing):
            taken.append(seconds(lambda: reader.get("/queue/").raise_for_status()))
            time.sleep(0.2)
    failed = sum(each.exception() is not None for each in syncing)
    print(f"  {PHONES} phones at once: {failed} failed, statuses {dict(statuses)}; the queue page {spread(taken)}")


def main(folder: Path, source: Path, count: int) -> None:
    photographs = list(map(as_handheld_jpeg, find_files([source])))
    (files := folder / "files").mkdir()
    for number, photograph in enumerate(islice(cycle(photographs), count)):
        (files / f"{number}.jpg").write_bytes(photograph + str(number).encode())
    for workers in (1, 2):
        taken = seconds(partial(okulo, "analyse", files, "--workers", workers))
        print(f"okulo analyse --workers {workers}: {count / taken:.1f} a second")
    with run_postgres(free_port()) as url:
        for mode, postgres in {"embedded": None, "server": url}.items():
            (folder / mode).mkdir()
            with Deployment(folder / mode, postgres) as system:
                print(mode)
                time_one_at_a_time(system.start(), photographs)
                print(f"  okulo upload --wait: {count / seconds(partial(system.upload, files, '--wait')):.1f} a second")
                started = [psutil.Process(each.pid) for each in system.processes.values()]
                peaks = [peak_megabytes(each.pid) for parent in started for each in (parent, *parent.children())]
                print(f"  peak memory: {max(peaks)} MB in one process, {sum(peaks)} MB in all", flush=True)
                if postgres:
                    time_many_phones(system)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 200)
