"""Sends the server all that waits: check-ins, photographs and corrections. Each may safely be sent twice."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice
from threading import Lock
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import msgspec

from okulo.api.client import ServerError, UnreachableError
from okulo.clinical.findings import SIDES
from okulo.common.errors import Refusal
from okulo.common.file_uploads import Claim
from okulo.common.wording import translatable
from okulo.station.campaign import Campaign
from okulo.station.clock import now
from okulo.station.link import Link
from okulo.station.outbox import Outbox, Photo, Receipt
from okulo.station.records import Records
from okulo.station.server import Server
from okulo.station.visits import Visit, Visits
from okulo.vault.envelope import UnopenableError

logger = logging.getLogger(__name__)

# The list is made again after this many, so that a new photograph doesn't wait behind an archive.
SENT_IN_A_ROUND = 10
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 600
# Something that fails this often, though the server answers otherwise, is reported.
FAILURES_TO_REPORT = 5
# A visit with an eye missing is given to the readers once it has had no photograph for this long.
ABANDONED_AFTER = timedelta(minutes=30)
# These are about the station, and not about the thing that was sent.
LINK_REFUSALS = {Refusal.unauthorised.name, Refusal.unopenable.name}
DAMAGED = translatable("Its copy in the outbox is damaged. Send it from the camera again.")


class Errand(NamedTuple):
    """One call to make, and the record on which a refusal is noted."""

    records: Records[Any]
    id: UUID
    run: Callable[[], None]


class Courier:
    """Runs errands one at a time. One that fails is tried again later, and holds up no other person's."""

    def __init__(self, server: Server, link: Link, campaign: Campaign, outbox: Outbox, visits: Visits) -> None:
        self._server = server
        self._link = link
        self._campaign = campaign
        self._outbox = outbox
        self._visits = visits
        self._lock = Lock()
        self._batch = uuid4()
        self._failures: Counter[UUID] = Counter()
        self._not_before: dict[UUID, float] = {}

    def send_some(self) -> bool:
        """Runs the most pressing errands. Says whether there were any."""
        due = (each for each in self._errands() if self._not_before.get(each.id, 0) <= time.monotonic())
        errands = list(islice(due, SENT_IN_A_ROUND)) if self._link.is_up else []
        for errand in errands:
            if self._link.is_up:
                self._run(errand)
        return bool(errands)

    def send_now(self, photo: Photo, content: bytes) -> Receipt | None:
        """Sends a file that the disk has no room for. Gives None unless the server has taken it."""
        try:
            with self._lock:
                visit = self._visits.records.get(photo.visit)
                if self._link.is_up and visit and visit.awaits_start:
                    self._start(visit.id)
                return self._deliver(photo, content) if self._link.is_up else None
        except ServerError, UnreachableError:
            return None

    def _run(self, errand: Errand) -> None:
        try:
            with self._lock:
                errand.run()
        except (ServerError, UnreachableError, UnopenableError, OSError) as error:
            self._note_failure(errand, error)
        else:
            self._failures.pop(errand.id, None)
            self._not_before.pop(errand.id, None)

    def _note_failure(self, errand: Errand, error: Exception) -> None:
        self._failures[errand.id] += 1
        failures = self._failures[errand.id]
        pause = min(FIRST_PAUSE_SECONDS * 2 ** min(failures, 20), LONGEST_PAUSE_SECONDS)
        self._not_before[errand.id] = time.monotonic() + pause
        is_the_link = isinstance(error, UnreachableError) or getattr(error, "code", "") in LINK_REFUSALS
        if is_the_link:
            self._link.lose()
        if not is_the_link or failures >= FAILURES_TO_REPORT:
            reason = DAMAGED if isinstance(error, UnopenableError | FileNotFoundError) else str(error)
            logger.warning("Not sent, and kept to try again: %s. %s", errand.id, reason)
            errand.records.update(errand.id, refusal=reason)

    def _errands(self) -> Iterator[Errand]:
        photos = sorted(self._outbox.photos.all(), key=lambda each: (not each.is_live, each.arrived_at))
        in_visit: dict[UUID | None, list[Photo]] = {}
        for photo in photos:
            in_visit.setdefault(photo.visit, []).append(photo)
        for visit in self._visits.records.all():
            if step := self._next_for_visit(visit, in_visit.get(visit.id, [])):
                yield Errand(self._visits.records, visit.id, partial(step, visit.id))
        for photo in photos:
            if send := self._next_for_photo(photo):
                yield Errand(self._outbox.photos, photo.id, partial(send, photo.id))

    def _next_for_visit(self, visit: Visit, photos: list[Photo]) -> Callable[[UUID], None] | None:
        if visit.is_cancelled:
            # Not while a photograph that was taken out of it is still in it on the server.
            is_left = any(each.receipt and not each.is_sent for each in self._outbox.photos.all())
            return None if is_left else self._cancel
        if visit.awaits_start:
            return self._start
        if visit.id_on_server is None:
            return None
        if visit.revision != visit.revision_sent:
            return self._edit
        return self._finish if visit.finished_with != visit.excused and _is_over(visit, photos) else None

    def _next_for_photo(self, photo: Photo) -> Callable[[UUID], None] | None:
        visit = self._visits.records.get(photo.visit)
        if photo.is_sent or (visit and visit.awaits_start and not visit.refusal):
            return None
        if photo.receipt is None:
            return self._send
        return self._move if visit and visit.id_on_server else None

    def _start(self, visit_id: UUID) -> None:
        visit = self._visits.records.get(visit_id)
        if visit is None or not visit.awaits_start:
            return
        start = visit.start or self._start_of(visit)
        self._visits.records.update(visit.id, start=start)
        self._server.start_visit(visit.id, start)
        self._visits.records.update(visit.id, id_on_server=visit.id, refusal="")

    def _start_of(self, visit: Visit) -> dict[str, Any]:
        patient = visit.patient
        start: dict[str, object] = {
            "participant": patient.person,
            "consent": "held_by_sender",
            "captured_at": visit.began_at,
            "site": self._campaign.site_on(visit.day, patient.person),
            "camera": self._campaign.camera_id(),
        }
        if patient.is_new:
            start["identity"] = patient.as_identity()
            # Someone who is on the register, though not on today's list, must not be registered twice.
            found = self._server.find(patient.reference, patient.name) if patient.reference and patient.name else []
            if len(found) == 1 and found[0]["name_agrees"] is not False:
                start["code"] = found[0]["code"]
        return dict(msgspec.to_builtins({name: value for name, value in start.items() if value}))

    def _edit(self, visit_id: UUID) -> None:
        if visit := self._visits.records.get(visit_id):
            refusal = self._server.correct("edit", {"visit": visit.id_on_server, "context": visit.context})
            self._visits.records.update(visit.id, revision_sent=visit.revision, refusal=refusal)

    def _finish(self, visit_id: UUID) -> None:
        visit = self._visits.records.get(visit_id)
        if visit and visit.id_on_server:
            self._server.finish(visit.id_on_server, visit.absent_eyes, visit.skipped_eyes)
            self._visits.records.update(visit.id, finished_with=visit.excused)

    def _cancel(self, visit_id: UUID) -> None:
        visit = self._visits.records.get(visit_id)
        # A start whose receipt was lost may have arrived.
        started = visit and (visit.id_on_server or (visit.id if visit.start else None))
        # The server would delete its pictures too, and it may have some that this station doesn't know of.
        if visit and started and not self._server.has_pictures(started):
            self._server.correct("cancellation", {"visit": started, "forget_person": visit.patient.is_new})
        self._visits.records.delete(visit_id)

    def _send(self, photo_id: UUID) -> None:
        if photo := self._outbox.photos.get(photo_id):
            receipt = self._deliver(photo, self._outbox.content(photo.id))
            self._outbox.photos.update(photo.id, receipt=receipt, refusal="")
            self._outbox.release(photo.id)

    def _deliver(self, photo: Photo, content: bytes) -> Receipt:
        visit = self._visits.records.get(photo.visit)
        receipt = msgspec.convert(self._server.send_file(photo.id, self._claim(photo, visit), content), Receipt)
        if visit and receipt.visit and not (photo.corrections or receipt.elsewhere):
            self._visits.records.change(visit.id, partial(_as_placed, receipt))
        return receipt

    def _claim(self, photo: Photo, visit: Visit | None) -> Claim:
        claim = replace(
            photo.claim,
            camera=self._campaign.camera_id(photo.camera),
            site=self._campaign.site_on(photo.claim.taken_at.date(), visit.person if visit else None),
            # An archive is one import, which the dashboard can undo.
            batch=None if photo.is_live else self._batch,
            bulk=not photo.is_live,
        )
        if visit is None:
            return claim
        # Unless the name was checked here, or the nurse chose the person, the server checks it against the register.
        checked = visit.patient.person if visit.patient.name else None
        return replace(claim, person=visit.person if photo.corrections else checked, visit=visit.id_on_server)

    def _move(self, photo_id: UUID) -> None:
        photo = self._outbox.photos.get(photo_id)
        visit = photo and self._visits.records.get(photo.visit)
        if photo and photo.receipt and visit:
            change = {"capture": photo.receipt.capture, "visit": visit.id_on_server, "eye": photo.eye or "unknown"}
            refusal = self._server.correct("capture-change", change) if photo.receipt.capture else ""
            receipt = photo.receipt if refusal else replace(photo.receipt, visit=visit.id_on_server, tray=None)
            self._outbox.photos.update(photo.id, corrections_sent=photo.corrections, receipt=receipt, refusal=refusal)
            # The server reopens a visit that loses its last picture, and this may be that picture coming back.
            self._visits.records.update(visit.id, finished_with=None)


def _as_placed(receipt: Receipt, visit: Visit) -> Visit:
    """Follows a visit to where the server put its photograph. If that is a new place, its details are sent there."""
    if visit.id_on_server == receipt.visit or (receipt.tray and visit.id_on_server):
        return visit
    moved = replace(visit, id_on_server=receipt.visit, person_on_server=receipt.participant)
    return replace(moved, revision_sent=0, finished_with={})


def _is_over(visit: Visit, photos: list[Photo]) -> bool:
    if not all(each.is_sent for each in photos):
        return False
    is_complete = {each.eye for each in photos} | visit.excused.keys() >= set(SIDES)
    is_abandoned = bool(photos) and now() - photos[-1].arrived_at > ABANDONED_AFTER
    return is_complete or is_abandoned or visit.finished_with is not None
