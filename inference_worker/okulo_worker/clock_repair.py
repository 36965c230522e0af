"""Putting right the times that were stored while the server's clock was wrong."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from okulo.analysis.models import Job, Result
from okulo.audit.models import Action, Event
from okulo.campaigns import server_clock
from okulo.care import planning, sending
from okulo.care.models import Delivery, Fact, NextStep, Notice, StepChange, VisitStep
from okulo.grading import workflow
from okulo.grading.models import FinalGrade, Lease, Reading
from okulo.grading.queue import LEASE
from okulo.people.identity import lock_people
from okulo.people.models import Person, RosterDraft
from okulo.privacy.audit_trail import as_id
from okulo.screening.models import Capture, Visit
from okulo.validation.models import Study, Task
from okulo.vault.models import ClockCorrection, PendingDeletion
from okulo.vault.store import COMMIT_WITHIN

# Each column that the server's clock stamps, with the way from its row to the person.
STAMPS: tuple[tuple[Any, str, str], ...] = (
    (Person, "created_at", "id"),
    (Person, "erased_at", "id"),
    (Visit, "moved_at", "person"),
    (Capture, "received_at", "visit__person"),
    (Result, "created_at", "capture__visit__person"),
    (Reading, "created_at", "visit__person"),
    (FinalGrade, "decided_at", "visit__person"),
    (VisitStep, "created_at", "visit__person"),
    (Fact, "at", "person"),
    (Fact, "recorded_at", "person"),
    (Fact, "retracted_at", "person"),
    (StepChange, "at", "person"),
    (NextStep, "since", "person"),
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
    workflow.end_stretched_waits()
    unsent = Notice.objects.filter(delivery=Delivery.WAITING)
    longest_waits: list[tuple[QuerySet[Any], str, timedelta]] = [
        (Job.objects.all(), "due_at", timedelta(seconds=2 * settings.JOB_SECONDS)),
        (Job.objects.all(), "created_at", timedelta(0)),
        (Task.objects.all(), "due_at", timedelta(seconds=2 * settings.JOB_SECONDS)),
        (Study.objects.all(), "changed_at", timedelta(0)),
        (Lease.objects.all(), "until", LEASE),
        (unsent.filter(waits_for_day=False), "due_at", sending.LONGEST_PAUSE),
        (unsent, "due_at", timedelta(days=1)),
        (unsent.filter(attempts=0, waits_for_day=False), "due_at", timedelta(0)),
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
    """Moves the dates, and the next steps that count from them. Anyone who was given a wrong date is told."""
    is_in_the_future = correction.shift < timedelta(0)
    if is_in_the_future:
        # No true record has a date that is still to come.
        window = (max(correction.starts_at, timezone.now()) + MARGIN, correction.ends_at)
        touched = _people_stamped_in(window)
    else:
        # True records may have the same dates, so only what the audit log shows was written meanwhile is moved.
        window = (correction.starts_at, correction.ends_at)
        touched = _people_in_the_log(correction, window)
    people = list({person.id for person in lock_people(list(touched))})
    if is_in_the_future:
        _move_visits(window, correction.shift)
    for model, column, to_person in STAMPS:
        _move(model.objects.filter(**{f"{to_person}__in": [*touched, *people]}), column, window, correction.shift)
    planning.refresh(people)


def _people_stamped_in(window: Window) -> set[UUID]:
    people: set[UUID] = set()
    for model, column, to_person in (*STAMPS, (Visit, "captured_at", "person")):
        people.update(model.objects.filter(**{f"{column}__range": window}).values_list(to_person, flat=True))
    return people


def _people_in_the_log(correction: ClockCorrection, window: Window) -> set[UUID]:
    events = Event.objects.filter(number__gt=correction.last_trusted_event, at__range=window)
    subjects = set(filter(None, map(as_id, events.values_list("subject", flat=True))))
    named = Person.objects.filter(id__in=subjects)
    if events.filter(action=Action.ROSTER_IMPORTED).exists():
        # Someone from a roster has no event of their own.
        named |= Person.objects.filter(created_at__range=window, last_visit_at=None)
    visited = Visit.objects.filter(id__in=subjects)
    return {*named.values_list("id", flat=True), *visited.values_list("person", flat=True)}


def _move_visits(window: Window, shift: timedelta) -> None:
    workflow.shift_dates(Visit.objects.filter(captured_at__range=window), shift)
    latest = Visit.objects.filter(person=OuterRef("id")).order_by("-captured_at").values("captured_at")[:1]
    Person.objects.filter(last_visit_at__range=window).update(last_visit_at=Subquery(latest))


def _move(rows: QuerySet[Any], column: str, window: Window, shift: timedelta) -> None:
    rows.filter(**{f"{column}__range": window}).update(**{column: F(column) + shift})
