"""Restates a campaign's final grades as graded visits, for adapting the model."""

from collections.abc import Iterable, Iterator, Mapping
from uuid import UUID

from django.db.models import QuerySet

from okulo.campaigns.models import Campaign
from okulo.clinical.findings import Oedema
from okulo.grading.calibration_sample import oldest_unread
from okulo.grading.known_cases import human_finals
from okulo.grading.models import EyeGrade, FinalGrade
from okulo.screening.models import Capture
from okulo.validation.graded_visits import GradedPicture, GradedVisit
from okulo.validation.grades import Grade
from okulo.validation.matching import loosely
from okulo.validation.models import CaptureFeatures

MOST_VISITS = 2000


def recent_finals(campaign: Campaign) -> QuerySet[FinalGrade]:
    """Lists the final grades that readers came to blind, newest first, up to where the campaign's reading is complete.

    Readers take high scores first, so later grades would lack just the people whom the model misses.
    """
    finals = human_finals(campaign).filter(independent=True).exclude(gradable=False, referable=False)
    if read_until := oldest_unread(campaign.cases.all(), finals[:MOST_VISITS].count()):
        finals = finals.filter(visit__captured_at__lt=read_until)
    return finals.order_by("-decided_at")


def photographs_to_learn_from(campaign: Campaign) -> QuerySet[Capture]:
    """Lists the stored photographs of each person's newest graded visit."""
    newest: dict[UUID, UUID] = {}
    for person, visit in recent_finals(campaign).values_list("visit__person", "visit")[:MOST_VISITS]:
        newest.setdefault(person, visit)
    return Capture.objects.filter(visit__in=newest.values(), slices=0).exclude(image="")


def graded_visits(campaign: Campaign, measured: Iterable[CaptureFeatures]) -> Iterator[GradedVisit]:
    """Puts measured photographs together with their visits' final grades, as those now stand."""
    by_visit: dict[UUID, list[CaptureFeatures]] = {}
    for each in measured:
        by_visit.setdefault(each.capture.visit_id, []).append(each)
    finals = recent_finals(campaign).filter(visit__in=by_visit).select_related("visit__person", "reading")
    for final in finals.prefetch_related("reading__eyes"):
        eyes = {grade.eye: _grade_of(grade) for grade in final.reading.eyes.all()}
        pictures = [_picture(each, eyes) for each in by_visit[final.visit_id]]
        grade = Grade(final.referable, final.stage, any(each.oedema for each in eyes.values()))
        # By record number, so that someone who is also in a study is not both fitted on and held out.
        person = loosely(final.visit.person.unseal_json("identity").get("reference") or str(final.visit.person_id))
        yield GradedVisit(person, "", "", grade, pictures, final.weight)


def _picture(measured: CaptureFeatures, eyes: Mapping[str, Grade]) -> GradedPicture:
    side = measured.capture.eye
    return GradedPicture(str(measured.id), "", side, measured.summary or {}, eyes.get(side, Grade(None)))


def _grade_of(eye: EyeGrade) -> Grade:
    """Gives an eye's retinopathy. Other reasons to refer are for other outputs of the model."""
    if eye.stage is None or eye.laser:
        return Grade(None)
    grade = Grade.of_stage(eye.stage)
    if eye.oedema not in {"", Oedema.NONE}:
        return grade.with_oedema()
    return grade if eye.gradable or grade.referable else Grade(None)
