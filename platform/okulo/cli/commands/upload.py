"""Runs `okulo upload`, which seals a camera's files and sends them to a server."""

import time
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from threading import Lock
from uuid import UUID

from okulo.api.client import Client, ServerError, UnreachableError
from okulo.api.wire import MOST_IDS_ASKED
from okulo.cli.file_report import Row, reason_for, report, row_for
from okulo.common.errors import OperatorError
from okulo.common.file_identity import FileFacts, FileIdentity, identify
from okulo.common.file_uploads import MOST_LIVE_FILES, CameraFile, plan_upload, unnamed_capture
from okulo.common.image_files import find_files
from okulo_vision.decode import room_for_file

SENT_AT_ONCE = 3
# One person's files take turns, since they share a visit. So do copies of a file that names nobody.
PERSON_LOCKS = [Lock() for _ in range(64)]
POLL_SECONDS = 0.03
BULK_POLL_SECONDS = 0.25
# Longer than the server takes to give up on an image, so running out means that no worker is running.
PATIENCE_SECONDS = 600
NOT_ANALYSED = "The server has this image but has not analysed it yet. Check that its workers are running."
NOT_KEPT = "The server does not keep this image: a reader deleted it, or its person's records were erased."
NOT_TAKEN = "The server failed to take this file, though it answers otherwise. Send it again later."


def run(options: Namespace) -> int:
    files = find_files(options.paths)
    bulk = len(files) > MOST_LIVE_FILES
    facts = [FileFacts.read(path) for path in files]
    if options.participant and len({each.header.reference for each in facts} - {None}) > 1:
        raise OperatorError("These DICOM files are of more than one patient. Send them without --participant.")
    pool = ThreadPoolExecutor(1 if options.participant else SENT_AT_ONCE)
    with closing(Client(options.server, options.token, options.certificate)) as client:
        options.camera_id = client.camera_named(options.camera) if options.camera else None
        try:
            identified = zip(files, identify(facts), strict=True)
            sends = [pool.submit(_send, client, options, path, identity, bulk=bulk) for path, identity in identified]
            pause = BULK_POLL_SECONDS if bulk else POLL_SECONDS
            rows = _with_results(client, sends, pause) if options.wait else (each.result() for each in sends)
            return report(rows, len(files), jsonl=options.jsonl)
        finally:
            pool.shutdown(cancel_futures=True)


def _send(client: Client, options: Namespace, path: Path, identity: FileIdentity, *, bulk: bool) -> Row:
    try:
        with room_for_file(path):
            return row_for(path, _deliver(client, options, path, identity, bulk=bulk))
    except UnreachableError:
        # This ends the run if the server is down. If it answers, only this file is the trouble.
        client.capture_states([])
        reason = NOT_TAKEN
    except Exception as error:  # noqa: BLE001 - whatever is wrong with one file, the others must be sent
        reason = reason_for(error)
    return row_for(path, {"error": reason, "capture_id": None, "duplicate": False})


def _deliver(client: Client, options: Namespace, path: Path, identity: FileIdentity, *, bulk: bool) -> Row:
    file = CameraFile.read(path)
    upload = plan_upload(file, client.campaign, options.participant, options.eye, identity)
    # A file that once went with no record number must not be screened twice, nor come back after an erasure.
    ids = [upload.capture] if options.participant else [upload.capture, unnamed_capture(file, client.campaign)]
    with PERSON_LOCKS[upload.person.int % len(PERSON_LOCKS)]:
        # Asking first spares a slow link the files that an interrupted run had sent.
        states = client.capture_states(set(ids))
        known = next((states[each] for each in ids if each in states), None)
        if known and options.eye and known["eye"] != options.eye:
            raise ServerError("This file was already sent as another eye. A reader can correct its side.")
        duplicate = bool(known) or client.add_file(replace(upload, camera=options.camera_id), bulk=bulk)
    if duplicate and not known and not client.capture_states([upload.capture]):
        raise ServerError(NOT_KEPT)
    return {"capture_id": known["id"] if known else str(upload.capture), "duplicate": duplicate}


def _with_results(client: Client, sends: Sequence[Future[Row]], pause: float) -> Iterator[Row]:
    """Yields each file's row in order, once the server has analysed it. The uploads go on in their own threads."""
    waiting = deque(sends)
    deadline = time.monotonic() + PATIENCE_SECONDS
    to_ask = MOST_LIVE_FILES
    while waiting:
        waiting[0].result()
        rows = _with_states(client, [each.result() for each in takewhile(Future.done, islice(waiting, to_ask))])
        settled = list(takewhile(lambda row: row["error"] != NOT_ANALYSED, rows))
        if any(row["triage"] for row in settled):
            deadline = time.monotonic() + PATIENCE_SECONDS
        for row in rows if time.monotonic() > deadline else settled:
            waiting.popleft()
            yield row
        if len(settled) < to_ask and waiting:
            time.sleep(pause)
        to_ask = min(MOST_IDS_ASKED, max(MOST_LIVE_FILES, 2 * len(settled)))


def _with_states(client: Client, rows: Sequence[Row]) -> list[Row]:
    states = client.capture_states(UUID(row["capture_id"]) for row in rows if row["capture_id"])

    def with_state(row: Row) -> Row:
        if not row["capture_id"]:
            return row
        state = states.get(UUID(row["capture_id"]))
        if state is None:
            return row | {"error": NOT_KEPT}
        if not state["result"]:
            return row | {"error": NOT_ANALYSED}
        result: Row = state["result"]
        return row | result | {"error": state["error"]}

    return [with_state(row) for row in rows]
