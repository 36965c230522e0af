import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Lock

from okulo.api.client import Client, ServerError
from okulo.file_uploads import MOST_LIVE_FILES, CameraFile, plan_upload
from okulo.image_files import find_files
from okulo.project.file_report import Row, report, row_for
from okulo_worker.vision.photo import UnreadableImageError

SENT_AT_ONCE = 3
# Copies of one file take turns, or each would start the same visit under its own name.
TURNS = [Lock() for _ in range(64)]
POLL_SECONDS = 0.05
BULK_POLL_SECONDS = 0.5
# Longer than the server takes to give up on an image, so running out means that no worker is running.
PATIENCE_SECONDS = 600


def run(options: Namespace) -> int:
    files = find_files(options.paths)
    bulk = len(files) > MOST_LIVE_FILES
    # One person's files go in turn, since they share a visit.
    pool = ThreadPoolExecutor(1 if options.participant else SENT_AT_ONCE)
    with closing(Client(options.server, options.token)) as client:
        try:
            rows = pool.map(partial(_send, client, options, bulk=bulk), files)
            if options.wait:
                rows = _with_results(client, rows, BULK_POLL_SECONDS if bulk else POLL_SECONDS)
            return report(rows, len(files), jsonl=options.jsonl)
        finally:
            pool.shutdown(cancel_futures=True)


def _send(client: Client, options: Namespace, path: Path, *, bulk: bool) -> Row:
    try:
        upload = plan_upload(CameraFile.read(path), client.campaign, options.participant, options.eye)
        with TURNS[upload.capture.int % len(TURNS)]:
            duplicate = client.has("captures", upload.capture)
            if duplicate and options.eye and client.capture_state(upload.capture)["eye"] != options.eye:
                raise ServerError("This file was already sent as another eye. A reader can correct its side.")
            if not duplicate:
                person = {"participant": upload.participant, "identity": upload.identity, "consent": "held_by_sender"}
                client.start_visit(upload.visit, person | {"captured_at": upload.captured_at})
                duplicate = client.add_capture(upload.capture, upload.visit, upload.eye, upload.image, bulk=bulk)
        # A copied file has a new date, which may name a visit that was never started.
        if not duplicate or client.has("visits", upload.visit):
            client.finish_visit(upload.visit)
    except (UnreadableImageError, ServerError) as error:
        return row_for(path, {"error": str(error), "capture_id": None, "duplicate": False})
    return row_for(path, {"capture_id": str(upload.capture), "duplicate": duplicate})


def _with_results(client: Client, rows: Iterable[Row], pause: float) -> Iterator[Row]:
    """In order. The uploads go on meanwhile, in their own threads."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    for row in rows:
        while not (done := _fill_in(client, row)) and time.monotonic() < deadline:
            time.sleep(pause)
        if done:
            deadline = time.monotonic() + PATIENCE_SECONDS
        else:
            row["error"] = "The server has this image but has not analysed it yet. Check that its workers are running."
        yield row


def _fill_in(client: Client, row: Row) -> bool:
    if row["capture_id"] is None:
        return True
    state = client.capture_state(row["capture_id"])
    row.update(state["result"] or {}, error=state["error"])
    return state["result"] is not None
