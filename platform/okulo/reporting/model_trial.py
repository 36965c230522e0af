"""Comparing models on this campaign's own graded images, before one is trusted with patients."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.grading_models import manifest_of, models_of, models_with
from okulo.analysis.job_queue import enqueue
from okulo.analysis.models import Lane, TrialResult
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.clinical.model_results import ModelResult, Triage
from okulo.common.errors import Refusal, RefusedError
from okulo.common.proportions import wilson_interval
from okulo.grading.known_cases import best_known
from okulo.grading.models import Basis, EyeGrade
from okulo.reporting.metrics import Figures
from okulo.reporting.model_record import agreement
from okulo.screening.models import Capture

VISITS_TRIED = 200
# An eye's final grade, and one model's result for each photograph of it.
TriedEye = tuple[EyeGrade, Sequence[ModelResult]]


@transaction.atomic
def start_trial(administrator: User, campaign: Campaign, grading_model: str) -> None:
    """Has a model, and the one in use, analyse the kept images of known cases. Neither gains from the originals."""
    require(administrator, Ability.administer, campaign.id)
    if grading_model not in models_of(campaign):
        raise RefusedError(Refusal.not_found)
    visits = [final.visit_id for final in best_known(campaign, VISITS_TRIED)]
    if not visits:
        raise RefusedError(Refusal.conflict, _("No case has a final grade yet."))
    captures = Capture.objects.filter(visit__in=visits, slices=0).exclude(image="").select_related("visit")
    for name in {grading_model, campaign.grading_model}:
        # An upgrade can put other weights behind the same name.
        TrialResult.objects.filter(capture__in=captures, grading_model=name).exclude(
            summary__bundle=models_with(name)
        ).delete()
        for capture in captures.exclude(trials__grading_model=name).exclude(jobs__grading_model=name):
            enqueue(capture, Lane.TRIAL, name)
    log.record(Action.MODEL_COMPARED, administrator, campaign.id, grading_model, f"with {campaign.grading_model}")


def trial_figures(campaign: Campaign, grading_model: str) -> Figures | None:
    """Scores a model beside the one in use, an eye at a time, on the eyes that both have seen."""
    names = [campaign.grading_model, grading_model]
    by_eye = _results_by_eye(campaign, names)
    finals = EyeGrade.objects.filter(reading__final__latest=True, reading__visit__in={visit for visit, _eye in by_eye})
    grades = finals.filter(gradable=True).select_related("reading__visit", "reading__final")
    eyes = [(grade, by_eye[seen]) for grade in grades if (seen := (grade.reading.visit_id, grade.eye)) in by_eye]
    if not eyes:
        return None
    manifests = [manifest_of(campaign.grading_model, campaign.refer_threshold), manifest_of(grading_model)]
    rows = []
    for name, manifest in zip(names, manifests, strict=True):
        tried = [(grade, [each[name] for each in photographs]) for grade, photographs in eyes]
        rows.append({"label": name} | _scored(tried, manifest.thresholds["refer"]))
    by_several = sum(grade.reading.final.basis != Basis.SINGLE for grade, _photographs in eyes)
    return {"eyes": len(eyes), "by_several": by_several, "rows": rows}


def _results_by_eye(campaign: Campaign, names: Sequence[str]) -> dict[tuple[UUID, str], list[dict[str, ModelResult]]]:
    """Gives, by visit and side, each photograph that both models graded, with their results by name."""
    trials = TrialResult.objects.filter(
        grading_model__in=names,
        summary__bundle__in=[models_with(name) for name in names],
        capture__visit__campaign=campaign,
    )
    by_capture: dict[Capture, dict[str, ModelResult]] = defaultdict(dict)
    for trial in trials.select_related("capture"):
        if trial.model_result.photograph:
            by_capture[trial.capture][trial.grading_model] = trial.model_result
    by_eye = defaultdict(list)
    for capture, results in by_capture.items():
        if len(results) == len(names):
            by_eye[capture.visit_id, capture.eye].append(results)
    return by_eye


def _scored(eyes: Sequence[TriedEye], threshold: float) -> Figures:
    rows = []
    ill_are_caught = []
    well_are_cleared = []
    for grade, results in eyes:
        photographs = [result.photograph for result in results if result.photograph]
        stage = max(each.stage for each in photographs)
        score = max(each.p_referable for each in photographs)
        rows.append((grade.stage or 0, stage, score, str(grade.reading.visit.person_id)))
        is_cleared = score < threshold and all(result.triage == Triage.ROUTINE for result in results)
        if grade.is_referable:
            ill_are_caught.append(not is_cleared)
        elif grade.stage == 0:
            well_are_cleared.append(is_cleared)
    shares = {"sensitivity": _share(ill_are_caught), "specificity": _share(well_are_cleared)}
    return agreement(rows) | {"n": len(eyes)} | shares


def _share(outcomes: Sequence[bool]) -> Figures | None:
    if not outcomes:
        return None
    value = sum(outcomes) / len(outcomes)
    return {"value": value, "interval": wilson_interval(value, len(outcomes))}
