"""What a change of threshold does to the visits that are waiting, and to those that the model has cleared."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from okulo.analysis.models import Calibration, ModelChange
from okulo.analysis.thresholds import thresholds_of
from okulo.campaigns.models import Camera
from okulo.grading import workflow
from okulo.grading.calibration_sample import OLDEST_VISIT, comparable_grades
from okulo.grading.models import Basis, Case, Clearance, FinalGrade
from okulo.screening.locks import lock_visit


def apply_new_thresholds() -> None:
    """Carries out each change that hasn't been. A change is marked only afterwards, so a crash skips no visit."""
    for calibration in Calibration.objects.filter(applied=False).select_related("camera__campaign"):
        _return_cleared(calibration.camera)
        _rank_again(calibration.campaign.cases.filter(visit__camera=calibration.camera))
        Calibration.objects.filter(id=calibration.id, status=calibration.status).update(applied=True)
    for change in ModelChange.objects.filter(applied=False):
        _rank_again(change.campaign.cases.all())
        ModelChange.objects.filter(id=change.id).update(applied=True)


def no_longer_cleared(camera: Camera, threshold: float) -> QuerySet[FinalGrade]:
    """Finds the past year's visits that the model cleared and a threshold would not, unless a later one was graded."""
    later = FinalGrade.objects.filter(
        visit__person=OuterRef("visit__person"), visit__captured_at__gt=OuterRef("visit__captured_at")
    )
    cleared = _reaching(camera, threshold).filter(basis=Basis.MODEL, visit__case__unread=False, visit__erased=False)
    return cleared.filter(~Exists(later))


def _reaching(camera: Camera, threshold: float) -> QuerySet[FinalGrade]:
    recent = comparable_grades(camera.campaign).filter(decided_at__gte=timezone.now() - OLDEST_VISIT)
    return recent.filter(visit__camera=camera, refers_up_to__gte=threshold)


def _return_cleared(camera: Camera) -> None:
    threshold = thresholds_of(camera.campaign).of(camera.id)
    for final in no_longer_cleared(camera, threshold).select_related("visit"):
        with transaction.atomic():
            visit = lock_visit(final.visit)
            if no_longer_cleared(camera, threshold).filter(id=final.id).exists():
                workflow.return_to_a_reader(visit)
    # The visits that these spot checks stood for are now read themselves.
    _reaching(camera, threshold).filter(visit__case__clearance=Clearance.SPOT_CHECK).update(weight=1)


def _rank_again(cases: QuerySet[Case]) -> None:
    for case in cases.filter(unread=True).select_related("visit"):
        with transaction.atomic():
            workflow.rank_again(lock_visit(case.visit))
