"""Keeps each visit's report in step with the person's record, and queues the news for every receiver.

It compares what a report says with what it last said. So an amendment, a retake, a merge, a moved visit and a corrected
record number need no rules of their own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from okulo.emr.models import Receiver, Report, ReportStatus, Transmission
from okulo.grading.models import FinalGrade
from okulo.people.models import Person, is_of_the_tray
from okulo.screening.models import BOTH_EYES, Visit

OF_A_VISIT = ("id", "campaign_id", "person_id", "captured_at", "site_id", "synthetic")
OF_ITS_PERSON = ("person__reference_key", "person__home_clinic")
OF_ITS_STEP = ("step__kind", "step__reason", "step__due_on")


@dataclass
class _Grade:
    """The final grade that stands for a visit."""

    reading_id: UUID
    read_at: datetime
    is_amendment: bool
    eyes: list[str] = field(default_factory=list)


def on_steps_refreshed(people: Sequence[Person], **_signal: object) -> None:
    """Receives `care.signals.steps_refreshed`."""
    now = timezone.now()
    person_ids = [person.id for person in people if not person.erased_at]
    Person.objects.filter(id__in=person_ids).update(updated_at=now)
    visits = _visits(Q(person__in=person_ids))
    reports = Report.objects.filter(Q(person__in=person_ids) | Q(id__in=visits)).in_bulk()
    if moved_or_deleted := reports.keys() - visits.keys():
        visits |= _visits(Q(id__in=moved_or_deleted))
    grades = _grades(visits)

    changed = []
    for visit_id in visits.keys() | reports.keys():
        report = reports.get(visit_id) or Report(id=visit_id, campaign_id=visits[visit_id].campaign_id)
        if _follow(report, visits.get(visit_id), grades.get(visit_id), now):
            changed.append(report)
    columns = ["person", "status", "version", "digest", "eyes", "captured_at", "updated_at"]
    Report.objects.bulk_create(changed, update_conflicts=True, unique_fields=["id"], update_fields=columns)
    _queue([report for report in changed if report.version and report.updated_at == now], visits, grades)


def _visits(which: Q) -> dict[UUID, Any]:
    rows = Visit.objects.filter(which, erased=False).values_list(*OF_A_VISIT, *OF_ITS_PERSON, *OF_ITS_STEP, named=True)
    return {row.id: row for row in rows}


def _grades(visit_ids: Iterable[UUID]) -> dict[UUID, _Grade]:
    """Gives the grades that can be issued. One of photographs in the tray has no chart to go in yet."""
    standing = FinalGrade.objects.filter(~is_of_the_tray("visit__person"), visit__in=list(visit_ids)).standing()
    grades: dict[UUID, _Grade] = {}
    for visit_id, reading_id, read_at, amends, eye in standing.values_list(
        "visit", "reading", "reading__created_at", "reading__amends", "reading__eyes__eye"
    ):
        grade = grades.setdefault(visit_id, _Grade(reading_id, read_at, is_amendment=amends is not None))
        grade.eyes += filter(None, [eye])
    return grades


def _follow(report: Report, visit: Any, grade: _Grade | None, now: datetime) -> bool:  # noqa: ANN401 - a named row
    """Brings a report up to date, unsaved, and says whether it must be saved."""
    digest = _digest_of(visit, grade)
    if digest == report.digest:
        return False
    is_from_an_upgrade = report.is_issued and not report.digest
    report.digest = digest
    if is_from_an_upgrade:
        if grade and grade.read_at <= report.updated_at and visit.person_id == report.person_id:
            report.eyes = grade.eyes
            return True
        report.eyes = list(BOTH_EYES)

    report.updated_at = now
    report.status = ReportStatus.REGISTERED if visit else ReportStatus.ENTERED_IN_ERROR
    if visit:
        report.person_id = visit.person_id
        report.captured_at = visit.captured_at
    if grade:
        report.status = ReportStatus.AMENDED if report.version or grade.is_amendment else ReportStatus.FINAL
        report.version += 1
        report.eyes = sorted({*report.eyes, *grade.eyes})
    return True


def _digest_of(visit: Any, grade: _Grade | None) -> str:  # noqa: ANN401
    said: list[object] = [visit.person_id, visit.captured_at] if visit else []
    if grade:
        said += [grade.reading_id, visit.person__reference_key, *(getattr(visit, name) for name in OF_ITS_STEP)]
    return sha256(" ".join(map(str, said)).encode()).hexdigest()[:16]


def _queue(changed: Sequence[Report], visits: dict[UUID, Any], grades: dict[UUID, _Grade]) -> None:
    """Queues a report for whoever has heard of it, and for each receiver that was set up before it was graded."""
    receivers = defaultdict(list)
    for receiver in Receiver.objects.filter(campaign__in={each.campaign_id for each in changed}).order_by():
        receivers[receiver.campaign_id].append(receiver)
    if not receivers:
        return
    new = [
        Transmission(receiver=receiver, report=report)
        for report in changed
        for receiver in receivers[report.campaign_id]
        if report.is_issued and _is_for(receiver, visits[report.id], grades[report.id])
    ]
    Transmission.objects.bulk_create(new, ignore_conflicts=True)
    Transmission.objects.filter(report__in=changed).update(due_at=timezone.now(), attempts=0)


def _is_for(receiver: Receiver, visit: Any, grade: _Grade) -> bool:  # noqa: ANN401
    is_news = grade.read_at >= receiver.created_at and not visit.synthetic
    return is_news and receiver.covers(visit.site_id, visit.person__home_clinic)


def forget(registrations: Sequence[Person]) -> None:
    """Sends nothing more about someone who is being erased. What a clinic was sent stays in its own record."""
    Report.objects.filter(person__in=registrations).update(status=ReportStatus.ERASED, digest="")
    of_their_visits = Transmission.objects.filter(report__person__in=registrations)
    # One that names someone else is still to be withdrawn from that person's chart.
    of_their_visits.filter(Q(told_of=None) | Q(told_of__in=registrations)).delete()
    of_their_visits.update(sealed_error=None)
    Transmission.objects.filter(told_of__in=registrations).update(sealed_told=None, told_of=None, sealed_error=None)
