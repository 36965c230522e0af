"""Takes in a camera's file, all or nothing. It goes to the person whom it names, or else to the tray."""

import uuid
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import server_clock
from okulo.campaigns.models import Camera, Site
from okulo.common.errors import Refusal, RefusedError
from okulo.common.file_uploads import Claim, numbered_person, numbered_visit, unnamed_person
from okulo.filing import copies, tray, visits
from okulo.filing.incoming import IncomingFile
from okulo.filing.models import Doubt, Import, ReceivedFile, TrayEntry
from okulo.filing.owners import Owner, names_agree, owners_of
from okulo.people.details import problems_in
from okulo.people.identity import Identity, lock_people, lock_person, readable_identity, set_identity
from okulo.people.likeness import has_a_name
from okulo.people.models import Person
from okulo.people.signals import announce_change
from okulo.pictures.sides import set_sides
from okulo.screening.capture_intake import Arrival, record_capture
from okulo.screening.clock import date_file
from okulo.screening.intake import Sender, VisitStart, open_visit
from okulo.screening.locks import lock_capture
from okulo.screening.models import Booking, Capture, Consent, Eye, Visit
from okulo.screening.signals import Change, announce_visit_change
from okulo.vault import keys
from okulo.vault.models import PendingDeletion


@dataclass(frozen=True)
class Placement:
    """Says what became of a file. It has no capture if it was deleted here, or its person has withdrawn."""

    capture: Capture | None
    duplicate: bool
    # Whether the server had it already, and has now learnt its side, person, site or context.
    mended: bool = False
    # Whether the server had it already, and it stands under someone else than the sender supposes.
    elsewhere: bool = False

    @property
    def doubt(self) -> str | None:
        """Why it waits in the tray, if it does."""
        entry = tray.entry_of(self.capture.visit.person_id) if self.capture else None
        return entry.doubt if entry else None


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
    return _mend(known, file, owner) if known else Placement(None, duplicate=True)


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
        start = _start(file, person_id, _new_identity(file, owner), device_now)
        visit, _is_new = open_visit(file.sender, arrival.visit_id, start, finished=True)
    else:
        visits.note_camera(visit, file.claim.camera)
        _fill_in_visit(visit, file)
    capture, created = record_capture(file.sender, visit, arrival, staged)
    if capture is None or not created:
        transaction.set_rollback(True)
        return None
    if is_new:
        log.record(Action.VISIT_FINISHED, file.sender.user, visit.campaign_id, visit.id)
    if owner.doubt:
        tray.add_file(visit.person, capture, file, owner.doubt)
    elif owner.person and not file.claim.person:
        # A person is chosen for a file whose own name may be someone else's.
        _fill_in_name(lock_person(person_id), file)
    _note_file(file, capture, _import_of(file), person if is_newcomer else None)
    return capture


def _person_for(file: IncomingFile, owner: Owner) -> uuid.UUID:
    if owner.person:
        return owner.person.id
    if file.reference and not owner.doubt:
        return numbered_person(file.campaign_id, file.reference)
    return tray.person_waiting_with(file) or uuid.uuid4()


def _register(person: Person, file: IncomingFile, owner: Owner) -> None:
    if identity := _new_identity(file, owner):
        set_identity(person, _usable(person, identity))
        person.save()
        log.record(Action.PERSON_REGISTERED, file.sender.user, person.campaign_id, person.id)


def _new_identity(file: IncomingFile, owner: Owner) -> Identity:
    """Gives the details of someone new. With no name, their record number stands in its place."""
    return {} if owner.person or owner.doubt else {"name": file.reference} | file.identity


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


@transaction.atomic
def _mend(capture: Capture, file: IncomingFile, owner: Owner) -> Placement:
    """Adds what a file says to the capture that it already is. It overrules no side or person that was known."""
    if capture.visit.campaign_id != file.campaign_id:
        raise RefusedError(Refusal.conflict)
    # Both at once, so that they are locked in order.
    lock_people([capture.visit.person_id, *([owner.person.id] if owner.person else [])])
    visit = lock_capture(capture)
    if visit is None or visit.erased:
        return Placement(None, duplicate=True)
    is_as_claimed = _is_as_claimed(visit, capture, file, owner)
    mended = is_as_claimed and _fill_in_visit(visit, file)
    if file.eye != Eye.UNKNOWN and visit.captures.filter(id=capture.id, eye=Eye.UNKNOWN).exists():
        set_sides(file.sender.user, visit, {capture.id: file.eye})
        mended = True
    is_sent_before = ReceivedFile.objects.filter(id=file.id).exists()
    if entry := tray.entry_of(visit.person_id):
        mended |= _settle_entry(entry, capture, file, owner)
    elif _is_named_after_its_file(visit.person, capture, file):
        mended |= _give_to_owner(visit.person, file, owner)
    elif owner.doubt == Doubt.OTHER_NAME and capture.id != file.id and not is_sent_before:
        tray.take_back(file, visit, capture)
        mended = True
    capture = Capture.objects.select_related("visit").get(id=capture.id)
    if not is_sent_before:
        _note_file(file, capture)
    return Placement(capture, duplicate=True, mended=mended, elsewhere=not is_as_claimed)


def _is_as_claimed(visit: Visit, capture: Capture, file: IncomingFile, owner: Owner) -> bool:
    """Says whether what a sender knows of the patient is about this visit's person. Staff may have moved a picture."""
    person = visit.person
    if person == owner.person:
        return True
    is_nobodys = tray.is_unmatched(person) or _is_named_after_its_file(person, capture, file)
    return visit.moved_at is None and (is_nobodys or copies.names_nobody(file, owner))


def _settle_entry(entry: TrayEntry, capture: Capture, file: IncomingFile, owner: Owner) -> bool:
    """Takes a photograph out of the tray if its person is now certain. Returns whether it did."""
    if owner.doubt:
        tray.add_file(entry.person, capture, file, owner.doubt)
        return False
    # A JPEG's bare number must not overrule the name in its DICOM, nor any file overrule a person's decision.
    said = entry.unseal_json("details").get("identity", {})
    known = readable_identity(owner.person) if owner.person else file.identity
    if entry.doubt == Doubt.SENT_BACK or not (file.claim.person or names_agree(said, known)):
        return False
    return _give_to_owner(entry.person, file, owner)


def _is_named_after_its_file(person: Person, capture: Capture, file: IncomingFile) -> bool:
    """Recognises someone who was registered for a file that came with no record number, before there was a tray."""
    has_only_a_name = capture.id == file.unnamed_id and readable_identity(person).keys() == {"name"}
    return has_only_a_name and person.id == unnamed_person(file.campaign_id, file.digest)


def _give_to_owner(unmatched: Person, file: IncomingFile, owner: Owner) -> bool:
    """Gives a lone photograph to the person whom its file now names. Anything more is for staff to decide."""
    pictures = Capture.objects.filter(visit__person=unmatched, page_of=None)
    if owner.doubt or owner.person == unmatched or unmatched.facts.exists() or pictures.count() > 1:
        return False
    if owner.person:
        tray.give_to(file.sender.user, unmatched, lock_person(owner.person.id))
    else:
        tray.give_identity(file.sender.user, unmatched, _usable(unmatched, _new_identity(file, owner)))
    return True


def _fill_in_visit(visit: Visit, file: IncomingFile) -> bool:
    """Gives a locked visit the site that it lacked, and any acuity or other context. Returns whether it changed."""
    before = (visit.site_id, visit.context)
    if file.claim.site and not visit.site_id:
        visit.site = Site.objects.filter(id=file.claim.site, campaign=visit.campaign_id).first()
    visit.context = {**visit.context, **file.claim.context}
    if (visit.site_id, visit.context) == before:
        return False
    visit.save(update_fields=["site", "context"])
    announce_visit_change(visit, Change.DETAILS)
    announce_change([visit.person_id])
    log.record(Action.VISIT_FILLED_IN, file.sender.user, visit.campaign_id, visit.id)
    return True


def _fill_in_name(person: Person, file: IncomingFile) -> None:
    """Names someone who was registered under a bare number, so that later files are checked against that name."""
    known = readable_identity(person) if has_a_name(file.identity) else {}
    if known and not has_a_name(known):
        set_identity(person, _usable(person, file.identity) | known | {"name": file.identity["name"]})
        person.save()
        log.record(Action.IDENTITY_CHANGED, file.sender.user, person.campaign_id, person.id)


def _usable(person: Person, identity: Identity) -> dict[str, object]:
    problems = problems_in(identity, person.campaign).keys() - {"name"}
    return {name: value for name, value in identity.items() if name not in problems}


def _note_file(
    file: IncomingFile, capture: Capture, batch: Import | None = None, registered: Person | None = None
) -> None:
    """Notes a file. It is in an import only if it brought the capture, since undoing the import deletes that."""
    about = {"occasion": file.occasion, "is_dicom": file.header.is_dicom, "size": file.size}
    defaults = about | {"capture": capture, "batch": batch, "registered": registered}
    ReceivedFile.objects.get_or_create(id=file.id, defaults=defaults)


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
