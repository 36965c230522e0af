"""Which of a camera's final grades its calibration may rest on."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, Q, QuerySet, When
from django.utils import timezone

from okulo.analysis.grading_models import models_at_any_threshold
from okulo.analysis.thresholds import Thresholds
from okulo.campaigns.models import Camera, Campaign
from okulo.clinical.calibration import GradedPerson
from okulo.clinical.model_results import Triage
from okulo.grading.models import Basis, FinalGrade

MOST_VISITS = 5000
OLDEST_VISIT = timedelta(days=365)
# A few stuck cases may be passed over: one for this many that have been read.
READ_FOR_EACH_STUCK = 50
COLUMNS = ("referable", "refers_up_to", "triage_anyway", "weight", "independent")


@dataclass(frozen=True)
class Sample:
    """The people to fit a camera's threshold to, and how many more visits will count once earlier ones are read."""

    people: list[GradedPerson]
    held_back: int


def comparable_grades(campaign: Campaign) -> QuerySet[FinalGrade]:
    """Gives the standing final grades of visits that the present weights scored, at whatever threshold."""
    finals = campaign.final_grades.filter(latest=True, models_used__in=models_at_any_threshold(campaign))
    return finals.exclude(triage_anyway="")


def would_be_cleared(thresholds: Thresholds) -> Q:
    """Tests whether a final grade's visit scores below the threshold that its camera has now."""
    own = [When(visit__camera=camera_id, then=threshold) for camera_id, threshold in thresholds.by_camera.items()]
    return Q(triage_anyway=Triage.ROUTINE.value, refers_up_to__lt=Case(*own, default=thresholds.default))


def person_in(row: Mapping[str, Any]) -> GradedPerson:
    """Reads the `COLUMNS` of a final grade."""
    triage = Triage(row["triage_anyway"])
    return GradedPerson(row["referable"], row["refers_up_to"], triage, row["weight"], blind=row["independent"])


def sample_of(camera: Camera) -> Sample:
    """Gathers a camera's blind final grades from since it last drifted, up to where its reading is complete.

    Readers take high scores first. Past the oldest waiting visit, the grades would lack just the people who are missed.
    """
    drifted = camera.calibrations.exclude(drift="").first()
    finals = _grades_since(camera, drifted.accepted_at if drifted else None)
    rows = _latest_of_each_person(finals)
    read_until = oldest_unread(camera.campaign.cases.filter(visit__camera=camera), len(rows))
    complete = [row for row in rows if read_until is None or row["visit__captured_at"] < read_until]
    return Sample(list(map(person_in, complete)), len(rows) - len(complete))


def oldest_unread(cases: QuerySet[Any], read: int) -> datetime | None:
    """Gives the time up to which some cases have all been read, apart from a few that are stuck."""
    waiting = cases.filter(unread=True, captured_at__gte=_earliest()).order_by("captured_at")
    return waiting.values_list("captured_at", flat=True)[read // READ_FOR_EACH_STUCK :].first()


def graded_since(camera: Camera, since: datetime | None) -> list[GradedPerson]:
    """Lists a camera's people whom readers have graded since some time, newest first."""
    return list(map(person_in, _latest_of_each_person(_grades_since(camera, since))))


def seen_since(camera: Camera, since: datetime | None, most: int) -> list[GradedPerson]:
    """Lists a camera's latest visits with a final grade, whoever gave it."""
    return list(map(person_in, _grades_since(camera, since).values(*COLUMNS)[:most]))


def _earliest() -> datetime:
    return timezone.now() - OLDEST_VISIT


def _grades_since(camera: Camera, since: datetime | None) -> QuerySet[FinalGrade]:
    finals = comparable_grades(camera.campaign).filter(visit__camera=camera, decided_at__gte=since or _earliest())
    return finals.order_by("-visit__captured_at")


def _latest_of_each_person(finals: QuerySet[FinalGrade]) -> list[Mapping[str, Any]]:
    # Where readers couldn't see an eye and found nothing in the other, nobody knows the answer.
    known = finals.filter(Q(gradable=True, independent=True) | Q(referable=True)).exclude(basis=Basis.MODEL)
    by_person: dict[object, Mapping[str, Any]] = {}
    for row in known.values(*COLUMNS, "visit__person", "visit__captured_at")[:MOST_VISITS]:
        by_person.setdefault(row["visit__person"], row)
    return list(by_person.values())
