"""Learns what it can from a camera's file that the server has already."""

from django.db import transaction

from okulo.common.errors import Refusal, RefusedError
from okulo.common.file_uploads import unnamed_person
from okulo.filing import acuities, copies, tray
from okulo.filing.details import fill_in_visit, new_identity, usable
from okulo.filing.incoming import IncomingFile
from okulo.filing.models import Doubt, ReceivedFile, TrayEntry
from okulo.filing.owners import Owner, names_agree
from okulo.filing.placement import Placement, note_file
from okulo.people.identity import lock_people, lock_person, readable_identity
from okulo.people.models import Person
from okulo.pictures.sides import set_sides
from okulo.screening.locks import lock_capture
from okulo.screening.models import Capture, Eye, Visit


@transaction.atomic
def mend(capture: Capture, file: IncomingFile, owner: Owner) -> Placement:
    """Adds what a file says to the capture that it already is. It overrules no side or person that was known."""
    if capture.visit.campaign_id != file.campaign_id:
        raise RefusedError(Refusal.conflict)
    # Both at once, so that they are locked in order.
    lock_people([capture.visit.person_id, *([owner.person.id] if owner.person else [])])
    visit = lock_capture(capture)
    if visit is None or visit.erased:
        return Placement(None, duplicate=True)
    is_as_claimed = _is_as_claimed(visit, capture, file, owner)
    mended = is_as_claimed and fill_in_visit(visit, file)
    if is_as_claimed:
        acuities.note_sent(capture, file)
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
        note_file(file, capture)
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
        tray.give_identity(file.sender.user, unmatched, usable(unmatched, new_identity(file, owner)))
    return True
