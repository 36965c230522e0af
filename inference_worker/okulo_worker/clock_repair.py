"""Putting right the times that were stored while the server's clock was wrong."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from okulo.analysis.models import Job, Result
from okulo.audit.models import Action, Event
from okulo.campaigns import server_clock
from okulo.care import notices
from okulo.care.models import Delivery, FollowUp, Notice, Step
from okulo.care.rules import Reason
from okulo.grading.models import FinalGrade, Lease, Reading
from okulo.grading.queue import LEASE
from okulo.people.models import Person, RosterDraft
from okulo.screening.models import Capture, Priority, Visit
from okulo.screening.priority import LONGEST_WAIT
from okulo.vault.models import ClockCorrection, PendingDeletion
from okulo.vault.store import COMMIT_WITHIN

# Each column that the server's clock stamps, with the way from its row to the visit.
STAMPS: tuple[tuple[Any, str, str], ...] = (
    (Capture, "received_at", "visit"),
    (Result, "created_at", "capture__visit"),
    (Reading, "created_at", "visit"),
    (FinalGrade, "decided_at", "visit"),
    (FollowUp, "created_at", "visit"),
    (FollowUp, "closed_at", "visit"),
    (Step, "at", "follow_up__visit"),
)
VISIT_ACTIONS = (
    Action.CAPTURE_RECEIVED,
    Action.CAPTURE_ANALYSED,
    Action.CASE_GRADED,
    Action.GRADE_AMENDED,
    Action.FOLLOW_UP_CREATED,
    Action.FOLLOW_UP_CHANGED,
    Action.FOLLOW_UP_CLOSED,
)
# Hosts' clocks differ a little, and a row may be written while this runs.
MARGIN = timedelta(minutes=1)
Window = tuple[datetime, datetime]


def repair() -> None:
    """Reads the clock, ends the waits that a jump has stretched, and corrects the dates of a wrong clock."""
    server_clock.observe()
    _end_stretched_waits()
    for correction in ClockCorrection.objects.order_by("id"):
        with transaction.atomic():
            if ClockCorrection.objects.filter(id=correction.id).delete()[0]:
                _apply(correction)


def _end_stretched_waits() -> None:
    """Ends each wait that has longer to run than it could have been given. That is safe whichever clock is right."""
    now = timezone.now()
    unread = Visit.objects.filter(unread=True)
    unsent = Notice.objects.filter(delivery=Delivery.WAITING)
    longest_waits: list[tuple[QuerySet[Any], str, timedelta]] = [
        (unread, "ready_at", LONGEST_WAIT),
        (unread.filter(priority=Priority.URGENT), "ready_at", timedelta(0)),
        (Job.objects.all(), "due_at", timedelta(seconds=2 * settings.JOB_SECONDS)),
        (Job.objects.all(), "created_at", timedelta(0)),
        (Lease.objects.all(), "until", LEASE),
        (unsent, "due_at", notices.LONGEST_PAUSE),
        (unsent.filter(attempts=0), "due_at", timedelta(0)),
        (RosterDraft.objects.all(), "created_at", timedelta(0)),
    ]
    for rows, column, longest in longest_waits:
        _bring_forward(rows, column, now + longest + MARGIN, now)
    # An upload may still be about to claim its file, so it gets its whole time again.
    claimed_by = now + 2 * COMMIT_WITHIN
    _bring_forward(PendingDeletion.objects.all(), "due_at", claimed_by + MARGIN, claimed_by)


def _bring_forward(rows: QuerySet[Any], column: str, latest: datetime, to: datetime) -> None:
    stretched = rows.filter(**{f"{column}__gt": latest})
    # Reading first spares SQLite's one write lock.
    if stretched.exists():
        stretched.update(**{column: to})


def _apply(correction: ClockCorrection) -> None:
    if correction.shift < timedelta(0):
        _move_back_from_the_future(correction)
    else:
        _move_up_from_the_past(correction)


def _move_back_from_the_future(correction: ClockCorrection) -> None:
    """Moves every date that is still to come, since no true record has one."""
    window = (max(correction.starts_at, timezone.now()) + MARGIN, correction.ends_at)
    shift = correction.shift
    _move_people(window, shift)
    visits = Visit.objects.filter(captured_at__range=window)
    counted_from_the_visit = Q(visit__in=visits) & ~Q(reason=Reason.RETURN)
    _move_due_dates(FollowUp.objects.filter(counted_from_the_visit | _made_on_return(window)), shift)
    visits.update(captured_at=F("captured_at") + shift, place=F("place") + shift)
    latest = Visit.objects.filter(person=OuterRef("id")).order_by("-captured_at").values("captured_at")[:1]
    Person.objects.filter(last_visit_at__range=window).update(last_visit_at=Subquery(latest))
    for model, column, _to_visit in STAMPS:
        _move(model.objects.all(), column, window, shift)


def _move_up_from_the_past(correction: ClockCorrection) -> None:
    """Moves only what the audit log shows was written meanwhile, since true records may have the same dates."""
    window = (correction.starts_at, correction.ends_at)
    shift = correction.shift
    _move_people(window, shift)
    events = Event.objects.filter(number__gt=correction.last_trusted_event, at__range=window, action__in=VISIT_ACTIONS)
    visits = set(map(UUID, events.values_list("subject", flat=True)))
    _move_due_dates(FollowUp.objects.filter(_made_on_return(window), visit__in=visits), shift)
    for model, column, to_visit in STAMPS:
        _move(model.objects.filter(**{f"{to_visit}__in": visits}), column, window, shift)


def _made_on_return(window: Window) -> Q:
    """Selects the recalls that count from the day when a hospital sent someone back."""
    return Q(reason=Reason.RETURN, created_at__range=window)


def _move_people(window: Window, shift: timedelta) -> None:
    for column in ("created_at", "erased_at"):
        _move(Person.objects.all(), column, window, shift)


def _move_due_dates(follow_ups: QuerySet[FollowUp], shift: timedelta) -> None:
    days = timedelta(days=round(shift / timedelta(days=1)))
    for identifier, due_on in list(follow_ups.values_list("id", "due_on")):
        FollowUp.objects.filter(id=identifier).update(due_on=due_on + days)


def _move(rows: QuerySet[Any], column: str, window: Window, shift: timedelta) -> None:
    rows.filter(**{f"{column}__range": window}).update(**{column: F(column) + shift})
