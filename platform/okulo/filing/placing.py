"""Takes in a camera's file, all or nothing. It goes to the person whom it names, or else to the tray."""

import uuid
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import server_clock
from okulo.campaigns.models import Camera, Site
from okulo.common.errors import Refusal, RefusedError
from okulo.common.file_uploads import Claim, numbered_person, numbered_visit
from okulo.filing import acuities, copies, tray, visits
from okulo.filing.details import fill_in_name, fill_in_visit, new_identity, usable
from okulo.filing.incoming import IncomingFile
from okulo.filing.mending import mend
from okulo.filing.models import Import
from okulo.filing.owners import Owner, owners_of
from okulo.filing.placement import Placement, note_file
from okulo.people.identity import Identity, lock_person, set_identity
from okulo.people.models import Person
from okulo.screening.capture_intake import Arrival, record_capture
from okulo.screening.clock import date_file
from okulo.screening.intake import Sender, VisitStart, open_visit
from okulo.screening.models import Booking, Capture, Consent, Visit
from okulo.vault import keys
from okulo.vault.models import PendingDeletion


@keys.one_key()
def place_file(sender: Sender, claim: Claim, content: bytes, device_now: datetime | None = None) -> Placement:
    """Takes in a file. Sent again, it adds no capture, and fills in whatever the server didn't know."""
    file = IncomingFile(sender, claim, content)
    owner = _owner_of(file)
    if copies.is_unwanted(file, owner):
        return Placement(None, duplicate=True)
    known = copies.earlier_copy(file, owner) or copies.other_format(file, owner)
    if known is None:
        arrival = Arrival(file.id, uuid.uuid4(), content, file.eye, bulk=claim.bulk)
        if capture := _record(file, arrival, arrival.stage(), device_now):
            return Placement(capture, duplicate=False)
        known = copies.earlier_copy(file, owner)
    return mend(known, file, owner) if known else Placement(None, duplicate=True)


def _owner_of(file: IncomingFile) -> Owner:
    if file.claim.person:
        chosen = Person.objects.filter(id=file.claim.person, campaign=file.campaign_id).first()
        person = chosen and (chosen.merged_into or chosen)
        # Someone who is photographed after their erasure has no identity to be found by.
        if person and not (person.erased_at and person.erased_at < file.claim.taken_at):
            return Owner(person)
    return owners_of(file.campaign_id, [file.identity])[0]


@transaction.atomic
def _record(
    file: IncomingFile, arrival: Arrival, staged: PendingDeletion, device_now: datetime | None
) -> Capture | None:
    """Records a staged file. Returns None, and leaves nothing behind, if a copy or an erasure got in first."""
    # Asked again, since another of this person's files may have registered them meanwhile.
    owner = _owner_of(file)
    person_id = _person_for(file, owner)
    # Made here, so that two files which bring one new person at the same moment take turns, and share a visit.
    _person, is_newcomer = Person.objects.get_or_create(id=person_id, defaults={"campaign_id": file.campaign_id})
    person = lock_person(person_id)
    if is_newcomer:
        _register(person, file, owner)
    visit = _visit_of(person, file)
    is_new = visit is None
    if visit is None:
        start = _start(file, person_id, new_identity(file, owner), device_now)
        visit, _is_new = open_visit(file.sender, arrival.visit_id, start, finished=True)
    else:
        visits.note_camera(visit, file.claim.camera)
        fill_in_visit(visit, file)
    capture, created = record_capture(file.sender, visit, arrival, staged)
    if capture is None or not created:
        transaction.set_rollback(True)
        return None
    acuities.note_sent(capture, file)
    if is_new:
        log.record(Action.VISIT_FINISHED, file.sender.user, visit.campaign_id, visit.id)
    if owner.doubt:
        tray.add_file(visit.person, capture, file, owner.doubt)
    elif owner.person and not file.claim.person:
        # A person is chosen for a file whose own name may be someone else's.
        fill_in_name(lock_person(person_id), file)
    note_file(file, capture, _import_of(file), person if is_newcomer else None)
    return capture


def _person_for(file: IncomingFile, owner: Owner) -> uuid.UUID:
    if owner.person:
        return owner.person.id
    if file.reference and not owner.doubt:
        return numbered_person(file.campaign_id, file.reference)
    return tray.person_waiting_with(file) or uuid.uuid4()


def _register(person: Person, file: IncomingFile, owner: Owner) -> None:
    if identity := new_identity(file, owner):
        set_identity(person, usable(person, identity))
        person.save()
        log.record(Action.PERSON_REGISTERED, file.sender.user, person.campaign_id, person.id)


def _visit_of(person: Person, file: IncomingFile) -> Visit | None:
    """Finds the visit that the sender started for a person, or that their other files of the same day are in."""
    if started := _started_visit(person, file):
        return started
    same_day = Q(captures__received_files__occasion=file.occasion)
    if file.reference:
        same_day |= Q(id=numbered_visit(numbered_person(file.campaign_id, file.reference), file.occasion))
    return person.visits.filter(same_day, erased=False).select_related("case").order_by("captured_at").first()


def _started_visit(person: Person, file: IncomingFile) -> Visit | None:
    if file.claim.visit is None:
        return None
    started = person.visits.filter(id=file.claim.visit, worker=file.sender.user, erased=False)
    if file.claim.camera:
        # Which of a clinic's cameras they will sit at is known only from their first picture.
        camera = Camera.objects.filter(id=file.claim.camera, campaign=file.campaign_id).first()
        started.filter(captures=None).update(camera=camera)
    return started.first()


def _start(file: IncomingFile, person_id: uuid.UUID, identity: Identity, device_now: datetime | None) -> VisitStart:
    now = server_clock.best_estimate(timezone.now(), device_now)
    own_date = date_file(file.claim.taken_at, device_now, now)
    taken_at = own_date or now
    return VisitStart(
        person=person_id,
        consent=Consent.HELD_BY_SENDER,
        captured_at=taken_at,
        identity=identity,
        context=file.claim.context,
        site=file.claim.site or _likely_site(file.campaign_id, person_id, taken_at),
        camera=file.claim.camera,
        undated=own_date is None,
    )


def _likely_site(campaign_id: uuid.UUID, person_id: uuid.UUID, taken_at: datetime) -> uuid.UUID | None:
    """Gives where someone was booked that day, or else the campaign's only site, so that a referral has a facility."""
    booked = Booking.objects.holding_a_place().filter(person=person_id, day__date=timezone.localdate(taken_at))
    sites = list(Site.objects.filter(campaign=campaign_id, in_use=True).values_list("id", flat=True)[:2])
    return booked.values_list("day__site", flat=True).first() or (sites[0] if len(sites) == 1 else None)


def _import_of(file: IncomingFile) -> Import | None:
    if file.claim.batch is None:
        return None
    sender = file.sender
    new = {"campaign_id": sender.campaign_id, "sender": sender.user, "device": sender.device}
    batch, _is_new = Import.objects.get_or_create(id=file.claim.batch, defaults=new)
    if batch.campaign_id != sender.campaign_id:
        raise RefusedError(Refusal.conflict)
    if batch.undone_at:
        # A sender that goes on after an undo has more that may need undoing.
        Import.objects.filter(id=batch.id).update(undone_at=None)
    return batch
