"""Who has come to the clinic, what the nurse has recorded of them, and whose each photograph is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from threading import RLock
from typing import Any
from uuid import UUID, uuid4

from okulo.common.errors import Refusal, RefusedError
from okulo.common.file_uploads import Claim
from okulo.common.wording import translatable
from okulo.people import record_numbers
from okulo.station.campaign import Campaign
from okulo.station.changes import Changes
from okulo.station.clock import now, today
from okulo.station.key import Key
from okulo.station.outbox import Outbox, Photo
from okulo.station.patients import Patient
from okulo.station.records import Records
from okulo.station.sealed_folder import SealedFolder

VISITS = "visits"
ABSENT = "absent"


@dataclass(frozen=True)
class Visit:
    """One person's day at the camera. It begins with a check-in, or with a photograph that names them."""

    id: UUID
    patient: Patient
    day: date
    began_at: datetime
    # One that began with a check-in is started on the server before its photographs go. Any other is made by them.
    is_checked_in: bool = False
    # What the server was, or will be, sent to start it. It must not change between two tries.
    start: dict[str, Any] | None = None
    # As the API names them.
    context: dict[str, Any] = field(default_factory=dict)
    # By side, why there is no photograph: the eye is absent, or one of the API's reasons for skipping it.
    excused: dict[str, str] = field(default_factory=dict)
    revision: int = 0
    is_cancelled: bool = False
    id_on_server: UUID | None = None
    person_on_server: UUID | None = None
    revision_sent: int = 0
    # What was excused when the server was last told that the visit is finished.
    finished_with: dict[str, str] | None = None
    refusal: str = ""

    @property
    def person(self) -> UUID | None:
        return self.patient.person or self.person_on_server

    @property
    def absent_eyes(self) -> list[str]:
        return [side for side, why in self.excused.items() if why == ABSENT]

    @property
    def skipped_eyes(self) -> dict[str, str]:
        return {side: why for side, why in self.excused.items() if why != ABSENT}

    @property
    def awaits_start(self) -> bool:
        return self.is_checked_in and self.id_on_server is None

    @property
    def is_sent(self) -> bool:
        return not (self.awaits_start or self.is_cancelled) and self.revision == self.revision_sent


class Visits:
    """Makes every change to a visit that comes from the nurse or the camera."""

    def __init__(self, folder: Path, key: Key, changes: Changes, outbox: Outbox, campaign: Campaign) -> None:
        self.records = Records(SealedFolder(folder / VISITS, key), Visit, changes)
        self._outbox = outbox
        self._campaign = campaign
        # Held from finding that someone has no visit until they have one, and until a photograph is in it.
        self.lock = RLock()

    def standing(self) -> list[Visit]:
        return sorted((each for each in self.records.all() if not each.is_cancelled), key=lambda each: each.began_at)

    def of(self, patient: Patient, day: date) -> Visit | None:
        return next((each for each in self.standing() if each.day == day and each.patient.is_same(patient)), None)

    def photos_in(self, visit: Visit) -> list[Photo]:
        return [each for each in self._outbox.photos.all() if each.visit == visit.id]

    def check_in(self, patient: Patient) -> Visit:
        """Notes that someone has come. Doing so twice gives the same visit."""
        with self.lock:
            if patient.person is None:
                patient = self._recognise_or_refuse(patient)
            if visit := self.of(patient, today()):
                return visit
            if patient.person is None:
                patient = replace(patient, person=uuid4(), is_new=True)
            visit = Visit(uuid4(), patient, today(), now(), is_checked_in=True)
            return self.records.put(visit.id, visit)

    def cancel(self, visit_id: UUID) -> None:
        """Takes back a check-in, unless it has photographs."""
        with self.lock:
            visit = self.records.get(visit_id)
            if visit and not self.photos_in(visit):
                self.records.update(visit_id, is_cancelled=True, refusal="")

    def record_details(self, visit_id: UUID, context: Mapping[str, Any], excused: Mapping[str, str]) -> None:
        def with_details(visit: Visit) -> Visit:
            if (visit.context, visit.excused) == (context, excused):
                return visit
            return replace(visit, context=dict(context), excused=dict(excused), revision=visit.revision + 1, refusal="")

        self.records.change(visit_id, with_details)

    def correct(self, photo_id: UUID, visit: Visit, eye: str) -> None:
        """Gives a photograph to a visit, as one of its eyes."""

        def corrected(photo: Photo) -> Photo:
            if (photo.visit, photo.eye) == (visit.id, eye):
                return photo
            return replace(photo, visit=visit.id, eye=eye, corrections=photo.corrections + 1, refusal="")

        with self.lock:
            self._outbox.photos.change(photo_id, corrected)

    def visit_for(self, claim: Claim) -> Visit | None:
        """Finds the visit that a file belongs to, or gives a new one that is not yet stored.

        It gives None for a file that names nobody, could be several people's, or has one person's record number and
        another's name.
        """
        if not claim.reference:
            return None
        stated = Patient(claim.patient_name or "", claim.reference)
        patient = self._recognise(stated)
        if patient is None:
            return None
        day = claim.taken_at.astimezone().date()
        return self.of(patient, day) or Visit(uuid4(), patient, day, now(), finished_with={})

    def _recognise(self, stated: Patient) -> Patient | None:
        """Gives whoever has a stated number and name, the stated person if the number is new, or None in any doubt."""
        holders: list[Patient] = []
        for known in [*self._campaign.expected(), *(each.patient for each in self.standing())]:
            if known.answers_to(stated.reference) and not any(map(known.is_same, holders)):
                holders.append(known)
        named = [each for each in holders if each.could_be_named(stated.name)] if holders else [stated]
        return named[0] if len(named) == 1 else None

    def _recognise_or_refuse(self, stated: Patient) -> Patient:
        patient = self._recognise(stated)
        if patient is None:
            message = translatable("Someone else on today's list has that record number. Check it.")
            raise RefusedError(Refusal.conflict, message)
        return patient


def still_to_come(expected: Sequence[Patient], visits: Sequence[Visit], day: date) -> list[Patient]:
    """Leaves out whoever has a visit, even under an id that the station gave them before it knew their own."""
    came = [each for each in visits if each.day == day]
    people = {each.person for each in came}
    unlisted = [each.patient for each in came if not each.patient.is_from_register]
    numbers = {record_numbers.strictly(each.reference) for each in unlisted if each.reference}
    return [
        each
        for each in expected
        if each.person not in people and record_numbers.strictly(each.reference) not in numbers
    ]
