"""Taking back a visit or a photograph from a phone. What may show disease stays, and an ophthalmologist is asked."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.care.models import NextStep, Review
from okulo.common.errors import Refusal, RefusedError
from okulo.common.wording import translatable
from okulo.field.corrections import Outcome
from okulo.field.details import take_back_phone, was_registered_at
from okulo.field.models import CancelledVisit, TypedCode
from okulo.filing import corrections, tray, visits
from okulo.people.identity import lock_people
from okulo.privacy import erasure
from okulo.screening.intake import drop_skip
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, Visit

WHOLE_VISIT = "visit"
LEFT_TO_A_DOCTOR = translatable(
    "This was kept, because it has been read or may show disease. An ophthalmologist has been asked to look at it."
)


@dataclass(frozen=True)
class CaptureChange:
    """What is to happen to a photograph."""

    target: Visit | None = None
    eye: str | None = None
    field: str | None = None
    remove: bool = False


def change_capture(worker: User, capture: Capture, change: CaptureChange) -> Outcome:
    """Moves, relabels or removes a photograph. Call in a transaction."""
    lock_people([each.person_id for each in (capture.visit, change.target) if each])
    source = lock_visit(capture.visit)
    is_moving = change.target not in {None, source}

    def apply() -> None:
        if (change.remove or is_moving) and source.captures.count() == 1 and not tray.is_unmatched(source.person):
            # A finished visit would be deleted with its last picture, and the phone may be about to send another.
            Visit.objects.filter(id=source.id).update(finished=False)
        if change.remove:
            corrections.remove_picture(worker, capture)
            return
        if change.target and is_moving:
            corrections.move_picture_to_visit(worker, capture, change.target)
        moved = Capture.objects.get(id=capture.id)
        corrections.relabel_picture(worker, moved, eye=change.eye, field=change.field)
        drop_skip(lock_visit(moved.visit), change.eye or moved.eye)

    return _unless_a_doctor_must(apply, worker, source, f"capture {capture.id}")


def cancel_visit(worker: User, visit: Visit, *, forget_person: bool = False) -> Outcome:
    """Deletes a visit that should never have been made. Call in a transaction."""
    visit = lock_visit(visit)
    if visit.erased:
        return Outcome()

    def apply() -> None:
        if visit.worker_id != worker.id or visit.readings.exclude(reader=None).exists():
            raise RefusedError(Refusal.forbidden)
        person = visit.person
        is_nobody = forget_person and was_registered_at(visit) and not person.facts.exists()
        take_back_phone(worker, visit)
        Visit.objects.filter(id=visit.id).update(finished=False)
        for capture in visit.captures.order_by("-page"):
            corrections.remove_picture(worker, capture)
        visits.discard_visit(worker, visit)
        CancelledVisit.objects.get_or_create(id=visit.id)
        if is_nobody and not person.bookings.to_come().exists():
            TypedCode.objects.filter(person=person).delete()
            erasure.erase(worker, person, "registered by mistake")

    return _unless_a_doctor_must(apply, worker, visit, WHOLE_VISIT)


def objections_to(visit: Visit) -> dict[str, Event]:
    """Gives who called a visit or a picture a mistake, by `WHOLE_VISIT` or the picture's id, where it was kept."""
    events = Event.objects.filter(subject=str(visit.id), action=Action.MISTAKE_REPORTED)
    return {event.detail.removeprefix("capture "): event for event in events}


def _unless_a_doctor_must(apply: Callable[[], None], worker: User, visit: Visit, what: str) -> Outcome:
    try:
        with transaction.atomic():
            apply()
    except RefusedError as error:
        if error.refusal != Refusal.forbidden:
            raise
        NextStep.objects.filter(person=visit.person_id, review="").update(review=Review.MISTAKE_REPORTED)
        log.record(Action.MISTAKE_REPORTED, worker, visit.campaign_id, visit.id, what)
        return Outcome(not_applied=LEFT_TO_A_DOCTOR)
    return Outcome()
