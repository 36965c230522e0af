"""A visit's place in the reading queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.screening.models import BOTH_EYES, AwaitedRead, Capture, Eye, Priority, Visit

# A visit whose phone or worker goes quiet is read with what it has.
LONGEST_WAIT = timedelta(minutes=15)
BY_TRIAGE = {
    "urgent": Priority.URGENT,
    "refer": Priority.REFER,
    "retake": Priority.UNCERTAIN,
    "routine": Priority.ROUTINE,
}
# Cases are read in order of capture time plus this. So waiting overtakes urgency, except the highest.
MAY_WAIT = {
    Priority.URGENT: timedelta(days=-10_000),
    Priority.REFER: timedelta(days=3),
    Priority.UNCERTAIN: timedelta(days=10),
    Priority.ROUTINE: timedelta(days=21),
}
HEAD_START_FOR_DOUBT = timedelta(days=2)


@dataclass(frozen=True)
class Flag:
    label: str
    explanation: str


def flags_of(capture: Capture) -> list[Flag]:
    """What a reader should know before grading. None of it gives away the model's grade."""
    result = getattr(capture, "result", None)
    flags = []
    if capture.repeated:
        flags.append(Flag(_("Repeated"), _("This photograph was also given for another eye or person.")))
    if result is None:
        return [*flags, Flag(_("Not analysed"), _("The analysis has not run yet."))]
    if result.error:
        return [*flags, Flag(_("Not analysed"), _(result.error))]
    if advice := result.summary["advice"]:
        flags.append(Flag(_("Poor image"), _(advice)))
    if capture.eye != Eye.UNKNOWN and result.summary["looks_like"] not in {None, capture.eye}:
        flags.append(Flag(_("Check side"), _("This looks like the other eye.")))
    return flags


def missing_eyes(visit: Visit, captures: Sequence[Capture]) -> list[Eye]:
    """A scan is no substitute for a photograph."""
    photographed = {each.eye for each in captures if not each.slices}
    return [eye for eye in BOTH_EYES if eye not in visit.absent_eyes and eye not in photographed]


def without_failed_attempts(captures: Sequence[Capture]) -> list[Capture]:
    """Leaves out a poor photograph that shows no disease, where the same field was taken again and passed."""
    summaries: dict[Capture, dict[str, object]] = {
        each: each.result.summary if hasattr(each, "result") else {} for each in captures
    }
    passed = {(each.eye, each.field) for each in captures if summaries[each].get("gradable") and not each.slices}
    return [
        each
        for each, summary in summaries.items()
        if not (
            each.field and (each.eye, each.field) in passed and summary.get("fault") and not summary.get("referable")
        )
    ]


def reprioritise(visit: Visit, *, news: bool = False) -> None:
    """Call with the visit locked. With `news`, even a visit that was read goes back to a reader."""
    captures = without_failed_attempts(list(visit.captures.select_related("result")))
    summaries = [capture.result.summary for capture in captures if hasattr(capture, "result")]
    visit.doubtful = any(summary.get("doubtful") for summary in summaries)
    uncertain = visit.doubtful or missing_eyes(visit, captures) or any(map(flags_of, captures))
    priorities = [BY_TRIAGE[summary["triage"]] for summary in summaries]
    if visit.unread and visit.turn != AwaitedRead.FIRST:
        # What a reader has found keeps its urgency.
        priorities.append(Priority(visit.priority))
    set_priority(visit, min([*priorities, Priority.UNCERTAIN if uncertain else Priority.ROUTINE]))
    if news:
        visit.revision += 1
        visit.unread, visit.turn, visit.clearance = not visit.erased, AwaitedRead.FIRST, ""
    complete = visit.finished and len(summaries) == len(captures)
    if complete or visit.priority == Priority.URGENT:
        visit.ready_at = timezone.now()
    elif news:
        visit.ready_at = timezone.now() + LONGEST_WAIT
    visit.save()


def set_priority(visit: Visit, priority: Priority) -> None:
    visit.priority = priority
    visit.place = visit.captured_at + MAY_WAIT[priority] - HEAD_START_FOR_DOUBT * visit.doubtful


def lock_visit(visit: Visit) -> Visit:
    """Every change to a visit or its captures takes this lock first."""
    return Visit.objects.select_for_update(no_key=True).get(id=visit.id)
