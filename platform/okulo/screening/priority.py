"""A visit's place in the reading queue."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from okulo.screening.models import BOTH_EYES, Capture, Eye, Priority, Visit

# A visit whose phone or worker goes quiet is read with what it has.
LONGEST_WAIT = timedelta(minutes=15)
BY_TRIAGE = {
    "urgent": Priority.URGENT,
    "refer": Priority.REFER,
    "retake": Priority.UNCERTAIN,
    "routine": Priority.ROUTINE,
}


@dataclass(frozen=True)
class Flag:
    label: str
    explanation: str


def flags_of(capture: Capture) -> list[Flag]:
    """What a reader should know before grading. None of it gives away the model's grade."""
    result = getattr(capture, "result", None)
    flags = []
    if capture.repeated:
        flags.append(Flag("Repeated", "This photograph was also given for another eye or person."))
    if result is None:
        return [*flags, Flag("Not analysed", "The analysis has not run yet.")]
    if result.error:
        return [*flags, Flag("Not analysed", result.error)]
    if advice := result.summary["advice"]:
        flags.append(Flag("Poor image", advice))
    if capture.eye != Eye.UNKNOWN and (side := result.summary["looks_like"]) not in {None, capture.eye}:
        flags.append(Flag("Check side", f"This looks like a {side} eye."))
    return flags


def missing_eyes(visit: Visit, captures: list[Capture]) -> list[Eye]:
    return [eye for eye in BOTH_EYES if eye not in visit.absent_eyes and all(each.eye != eye for each in captures)]


def reprioritise(visit: Visit, *, news: bool = False) -> None:
    """Call with the visit locked. With `news`, even a visit that was read goes back to a reader."""
    captures = list(visit.captures.select_related("result"))
    analysed = [capture.result for capture in captures if hasattr(capture, "result")]
    priorities = [BY_TRIAGE[result.summary["triage"]] for result in analysed]
    doubts = missing_eyes(visit, captures) or any(map(flags_of, captures))
    visit.priority = min([*priorities, Priority.UNCERTAIN if doubts else Priority.ROUTINE])
    if news:
        visit.revision += 1
        visit.unread = True
    complete = visit.finished and len(analysed) == len(captures)
    if complete or visit.priority == Priority.URGENT:
        visit.ready_at = timezone.now()
    elif news:
        visit.ready_at = timezone.now() + LONGEST_WAIT
    visit.save()


def lock_visit(visit: Visit) -> Visit:
    """Every change to a visit or its captures takes this lock first."""
    return Visit.objects.select_for_update().get(id=visit.id)
