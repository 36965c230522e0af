"""Measures throughput and latency, through `okulo analyse`, `okulo upload` and the API.

Usage: python -m benchmarks.serving FOLDER_OF_FUNDUS_PHOTOGRAPHS [UPLOADS]
"""

import io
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

from PIL import Image

from benchmarks.timing import as_handheld_jpeg, seconds, signed_in, spread
from okulo.api.client import Client
from okulo.common.image_files import find_files
from tests import images
from tests.deployment import Deployment, okulo
from tests.services import eventually, free_port, run_postgres

PHONES = 200
WARMING = 20
UNANALYSED = "screening_capture WHERE id NOT IN (SELECT capture_id FROM analysis_result)"


def send_visit(client: Client, *photographs: bytes) -> uuid.UUID:
    """Sends a visit as a phone would. Bytes after a JPEG's end make it a new capture of the same picture."""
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
            eventually(lambda: not system.count("analysis_job"))
            taken.append(seconds(partial(upload_and_wait, photograph)))
    print("  upload to result when idle:", spread(taken), flush=True)


def time_many_phones(system: Any) -> None:  # noqa: ANN401
    statuses: Counter[int] = Counter()
    photograph = images.encode(images.retina(1600), quality=92)
    reader = signed_in(system, "ophthalmologist")
    taken = []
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


def time_phone_visits(system: Any, photographs: list[bytes], count: int) -> None:  # noqa: ANN401
    """Times visits of two photographs, at the size that the phone app sends."""

    def send_all(client: Client) -> None:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda each: send_visit(client, each, each), islice(cycle(photographs), count // 2)))
        eventually(lambda: not system.count(UNANALYSED), 600)

    with closing(Client(system.url, system.demo["device_token"])) as client:
        print(f"  visits from phones: {count / seconds(partial(send_all, client)):.1f} a second", flush=True)


def time_workers(system: Any, photographs: list[bytes], count: int) -> None:  # noqa: ANN401
    """Times the workers on a backlog, so that receiving takes none of the cores."""
    for workers in (1, 2):
        system.kill("worker")
        with closing(Client(system.url, system.demo["device_token"])) as client:
            for photograph in islice(cycle(photographs), count):
                send_visit(client, photograph)
        system.spawn("worker", "worker", f"--workers={workers}")
        eventually(lambda: not system.count(UNANALYSED), 600)
        made = system.query(f"SELECT created_at FROM analysis_result ORDER BY 1 DESC LIMIT {count - WARMING}")  # noqa: S608
        rate = (len(made) - 1) / (made[0][0] - made[-1][0]).total_seconds()
        print(f"  a backlog, with {workers} worker processes: {rate:.1f} a second", flush=True)


def drop_lesion_maps(system: Any) -> None:  # noqa: ANN401
    """Drops the jobs in the two lesion lanes, which would run on into the next measurement."""
    eventually(lambda: not system.count("analysis_job WHERE lane NOT IN (1, 4)"), 600)
    system.query("DELETE FROM analysis_job WHERE lane IN (1, 4) AND attempts = 0")
    eventually(lambda: not system.count("analysis_job"))


def main(folder: Path, source: Path, count: int) -> None:
    photographs = list(map(as_handheld_jpeg, find_files([source])))
    from_phones = [images.encode(Image.open(io.BytesIO(each)).resize((1600, 1200)), quality=92) for each in photographs]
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
                drop_lesion_maps(system)
                print(f"  okulo upload --wait: {count / seconds(partial(system.upload, files, '--wait')):.1f} a second")
                drop_lesion_maps(system)
                time_phone_visits(system, from_phones, count)
                drop_lesion_maps(system)
                if postgres:
                    time_many_phones(system)
                    eventually(lambda: not system.count(UNANALYSED), 600)
                    time_workers(system, photographs, count // 2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 400)
