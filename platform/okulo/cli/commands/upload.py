"""Runs `okulo upload`, which seals a camera's files and sends them to a server."""

import sys
import time
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from itertools import batched, islice, takewhile
from pathlib import Path
from threading import Lock
from uuid import UUID, uuid4

from okulo.api.client import Client, ServerError, UnreachableError
from okulo.api.wire import MOST_IDS_ASKED
from okulo.cli.file_report import Row, reason_for, report, row_for
from okulo.common.errors import OperatorError
from okulo.common.file_identity import FileFacts, group_visits, identify
from okulo.common.file_patterns import Pattern
from okulo.common.file_uploads import MOST_LIVE_FILES, CameraFile, Claim, capture_id, check_file, shown_name
from okulo.common.image_files import find_files
from okulo_vision.decode import room_for_file
from okulo_vision.photo import UnreadableImageError

SENT_AT_ONCE = 3
ASKED_AT_ONCE = 25
# One person's files take turns, since they share a visit. So do the JPEG and DICOM of one name.
PERSON_LOCKS = [Lock() for _ in range(64)]
POLL_SECONDS = 0.03
BULK_POLL_SECONDS = 0.25
# Longer than the server takes to give up on an image, so running out means that no worker is running.
PATIENCE_SECONDS = 600
NOT_ANALYSED = "The server has this image but has not analysed it yet. Check that its workers are running."
NOT_KEPT = "The server does not keep this image: a reader deleted it, or its person's records were erased."
IN_THE_TRAY = "{} of these could not be placed, and wait in the dashboard's tray to be matched with a person."
NOT_TAKEN = "The server failed to take this file, though it answers otherwise. Send it again later."

type States = dict[UUID, Row]


def run(options: Namespace) -> int:
    files = find_files(options.paths)
    facts = [FileFacts.read(path) for path in files]
    if options.participant and len({each.header.reference for each in facts} - {None}) > 1:
        raise OperatorError("These DICOM files are of more than one patient. Send them without --participant.")
    pool = ThreadPoolExecutor(1 if options.participant else SENT_AT_ONCE)
    with closing(Client(options.server, options.token, options.certificate)) as client:
        claims = _claims(client, options, facts)
        try:
            sends = []
            for batch in batched(zip(files, claims, strict=True), ASKED_AT_ONCE, strict=False):
                states = pool.submit(_ask_about, client, batch)
                sends += [pool.submit(_send, client, options, *each, states) for each in batch]
            pause = BULK_POLL_SECONDS if claims[0].bulk else POLL_SECONDS
            rows = _with_results(client, sends, pause) if options.wait else (each.result() for each in sends)
            status = report(rows, len(files), jsonl=options.jsonl)
        finally:
            pool.shutdown(cancel_futures=True)
    if waiting := sum(bool(each.result()["tray"]) for each in sends):
        print(IN_THE_TRAY.format(waiting), file=sys.stderr)
    return status


def _claims(client: Client, options: Namespace, facts: Sequence[FileFacts]) -> list[Claim]:
    """Says whose each file is. What was given on the command line overrules what is read from the files."""
    camera = client.camera_named(options.camera) if options.camera else None
    identities = identify(facts, Pattern(options.pattern) if options.pattern else client.pattern_of(camera))
    if options.participant:
        identities = [replace(each, reference=options.participant) for each in identities]
    acuities = {"acuity_right": options.acuity_right, "acuity_left": options.acuity_left}
    context = {name: value for name, value in acuities.items() if value}
    if context and len(group_visits(identities)) > 1:
        raise OperatorError("An acuity is for one person on one day, and these files are of more than one visit.")
    site = client.site_named(options.site) if options.site else None
    batch = uuid4()
    bulk = len(facts) > MOST_LIVE_FILES
    claims = (Claim.of(shown_name(file.path), each) for file, each in zip(facts, identities, strict=True))
    return [
        replace(each, eye=options.eye or each.eye, site=site, camera=camera, context=context, batch=batch, bulk=bulk)
        for each in claims
    ]


def _ask_about(client: Client, batch: Sequence[tuple[Path, Claim]]) -> States:
    """Asks which files the server has, which spares a slow link those that an interrupted run had sent."""
    ids = []
    for path, claim in batch:
        # What is wrong with a file is reported when its turn comes to be sent.
        with suppress(UnreadableImageError, OSError), room_for_file(path):
            ids.append(capture_id(client.campaign, claim.reference, CameraFile.read(path).digest))
    return client.capture_states(ids)


def _send(client: Client, options: Namespace, path: Path, claim: Claim, states: Future[States]) -> Row:
    try:
        # This waits before taking room for the file, which the asking may need.
        already_sent = states.result()
        with room_for_file(path):
            return row_for(path, _deliver(client, options, path, claim, already_sent))
    except UnreachableError:
        # This ends the run if the server is down. If it answers, only this file is the trouble.
        client.capture_states([])
        reason = NOT_TAKEN
    except Exception as error:  # noqa: BLE001 - whatever is wrong with one file, the others must be sent
        reason = reason_for(error)
    return row_for(path, {"error": reason, "capture_id": None, "duplicate": False, "tray": None})


def _deliver(client: Client, options: Namespace, path: Path, claim: Claim, already_sent: States) -> Row:
    file = CameraFile.read(path)
    check_file(file.content, options.eye)
    own_id = capture_id(client.campaign, claim.reference, file.digest)
    with PERSON_LOCKS[hash(claim.reference or path.stem) % len(PERSON_LOCKS)]:
        known = already_sent.get(own_id)
        if known and not _has_news(known, claim):
            receipt = {"capture": known["id"], "eye": known["eye"], "duplicate": True, "tray": known["tray"]}
        else:
            receipt = client.send_file(own_id, claim, file.content)
    if receipt["capture"] is None:
        raise ServerError(NOT_KEPT)
    if options.eye and receipt["eye"] != options.eye:
        raise ServerError("This file was already sent as another eye. A reader can correct its side.")
    return {"capture_id": receipt["capture"], "duplicate": receipt["duplicate"], "tray": receipt["tray"]}


def _has_news(known: Row, claim: Claim) -> bool:
    """Says whether sending a file again could mend its capture."""
    gives_side = claim.eye and known["eye"] == "unknown"
    gives_site = claim.site and not known["site"]
    return bool(gives_side or gives_site or claim.context or (claim.reference and known["tray"]))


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
