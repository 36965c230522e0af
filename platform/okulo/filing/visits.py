"""Moves visits and their pictures about, and brings all that follows from them up to date.

Nothing here checks permission. Call each in a transaction, with everyone concerned locked.
"""

import uuid
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Max, ProtectedError, Q
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.care import notices
from okulo.care.models import NextStep, VisitStep
from okulo.filing import acuities
from okulo.grading import workflow
from okulo.people.given_phones import doubt_phone_from
from okulo.people.models import Duplicate, Person, SearchTerm
from okulo.people.signals import announce_change
from okulo.recall import attendance
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, Visit
from okulo.screening.signals import Change, announce_visit_change, visit_opened


def was_referred(visit: Visit) -> bool:
    """Says whether any reading of a visit that still stands found referable disease."""
    return any(each.is_referable for each in visit.readings.filter(amendment=None).prefetch_related("eyes"))


def give_visit(user: User, visit: Visit, person: Person) -> Visit:
    """Makes a visit another person's."""
    former_id = visit.person_id
    if former_id == person.id:
        return visit
    doubt_phone_from(user, visit.id, former_id, person.id)
    Visit.objects.filter(id=visit.id).update(person=person, moved_at=timezone.now())
    visit.comparisons.all().delete()
    follow_change([former_id, person.id])
    detail = f"visit {visit.id} from participant {former_id} to participant {person.id}"
    subjects = [(visit.campaign_id, each) for each in (former_id, person.id)]
    log.record_each(Action.VISIT_MOVED, user, subjects, detail)
    _clear_from_tray(former_id)
    return lock_visit(visit)


def give_pictures_to_person(user: User, pictures: Sequence[Capture], source: Visit, person: Person) -> Visit:
    """Puts pictures in a person's visit of that day, or a new one. A visit that goes whole takes its grades along."""
    if source.person_id == person.id:
        return source
    target = visit_on_the_day(person, source)
    is_whole_visit = len(pictures) == source.captures.count()
    if is_whole_visit and (target is None or source.readings.exists()):
        return give_visit(user, source, person)
    target = target or open_visit_like(user, source, person)
    give_pictures(user, pictures, source, target)
    return target


def visit_on_the_day(person: Person, like: Visit) -> Visit | None:
    """Finds a person's own visit on the day of another."""
    that_day = person.visits.filter(erased=False, captured_at__date=timezone.localdate(like.captured_at))
    return that_day.exclude(id=like.id).select_related("case").order_by("captured_at").last()


def open_visit_like(user: User, like: Visit, person: Person) -> Visit:
    """Gives a person an empty visit at the time and place of another. What was asked of the other person stays."""
    shared = ("campaign_id", "worker_id", "device_id", "site_id", "camera_id", "consent", "captured_at")
    columns = {name: getattr(like, name) for name in shared}
    visit = Visit.objects.create(id=uuid.uuid4(), person=person, finished=True, moved_at=timezone.now(), **columns)
    visit_opened.send(Visit, visit=visit)
    _store_last_visit(person.id)
    log.record(Action.VISIT_STARTED, user, visit.campaign_id, visit.id, f"participant {person.id}")
    return visit


def give_pictures(user: User, pictures: Sequence[Capture], source: Visit, target: Visit) -> None:
    """Puts pictures in another visit, which is then read at least as soon as readers had thought they should be."""
    acuities.carry(pictures, source, target)
    Capture.objects.filter(id__in=[each.id for each in pictures]).update(visit=target)
    note_camera(target, source.camera_id)
    workflow.carry_urgency(source, target)
    announce_visit_change(target, Change.PICTURES)
    subjects = [(source.campaign_id, visit.id) for visit in (source, target)]
    for picture in pictures:
        detail = f"capture {picture.id} from visit {source.id} to visit {target.id}"
        log.record_each(Action.PICTURE_MOVED, user, subjects, detail)
    note_pictures_gone(user, source)


def note_camera(visit: Visit, camera_id: uuid.UUID | None) -> None:
    """Keeps a visit's camera only while all its pictures are from it, since its threshold is wrong for another's."""
    if visit.camera_id not in {None, camera_id}:
        visit.camera = None
        visit.save(update_fields=["camera"])


def note_pictures_gone(user: User, visit: Visit) -> None:
    """Sends a visit that has lost pictures back to a reader, or deletes it if nothing is left to read."""
    if visit.captures.exists() or visit.skipped_eyes or not visit.finished:
        announce_visit_change(visit, Change.PICTURES)
    else:
        discard_visit(user, visit)


def discard_visit(user: User, visit: Visit) -> None:
    """Deletes a visit that has no pictures, with any grades of it, as if it had never been made."""
    # First left out of the person's record, so that their next step lets go of it.
    Visit.objects.filter(id=visit.id).update(erased=True)
    attendance.forget_visit(visit)
    announce_change([visit.person_id])
    VisitStep.objects.filter(visit=visit).delete()
    workflow.discard_case(visit)
    Visit.objects.filter(id=visit.id).delete()
    follow_change([visit.person_id])
    log.record(Action.VISIT_DELETED, user, visit.campaign_id, visit.person_id, f"visit {visit.id}")
    _clear_from_tray(visit.person_id)


def _clear_from_tray(person_id: uuid.UUID) -> None:
    """Deletes the person under whom photographs waited in the tray, once they have none."""
    emptied = Person.objects.filter(id=person_id, sealed_identity=None, visits=None, tray_entries__isnull=False)
    if person := emptied.first():
        delete_if_unused(person)


def delete_if_unused(person: Person) -> bool:
    """Deletes someone who was registered by mistake, unless anything is recorded of them. Returns whether it did."""
    try:
        with transaction.atomic():
            # A matched entry of the tray leaves a record whose only use is that its code leads here.
            for alias in person.aliases.filter(tray_entries__isnull=False).distinct():
                delete_if_unused(alias)
            Duplicate.objects.filter(Q(earlier=person) | Q(later=person)).delete()
            SearchTerm.objects.filter(person=person).delete()
            person.step_changes.all().delete()
            # A report that was issued must stay, so that medical records learn that it is withdrawn.
            person.reports.filter(version=0).delete()
            person.bookings.filter(walk_in=True, booked_by=None).delete()
            person.notices.filter(sent_at=None).delete()
            Person.objects.filter(id=person.id).delete()
    except ProtectedError:
        return False
    return True


def follow_change(person_ids: Sequence[uuid.UUID]) -> None:
    """Works out again the next steps, bookings and unsent messages of people who have gained or lost a visit."""
    for person_id in person_ids:
        _store_last_visit(person_id)
    announce_change(person_ids)
    for step in NextStep.objects.filter(person__in=person_ids).select_related("person"):
        attendance.match_again(step.person)
        notices.drop_outdated(step)


def _store_last_visit(person_id: uuid.UUID) -> None:
    last = Visit.objects.filter(person=person_id).aggregate(at=Max("captured_at"))["at"]
    Person.objects.filter(id=person_id).update(last_visit_at=last)
