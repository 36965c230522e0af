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
from okulo.analysis.visit_results import threshold_of
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.clinical.model_results import Triage
from okulo.common.errors import Refusal, RefusedError
from okulo.common.proportions import wilson_interval
from okulo.grading.known_cases import best_known
from okulo.grading.models import Basis, FinalGrade
from okulo.reporting.metrics import Figures
from okulo.reporting.model_record import agreement
from okulo.screening.models import Capture
from okulo_vision.visit import Summary, VisitVerdict, judge_visit

VISITS_TRIED = 200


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
    """Scores a model beside the one in use, a person at a time, on the photographs that both have seen."""
    names = [campaign.grading_model, grading_model]
    by_visit = _photographs_by_visit(campaign, names)
    known = FinalGrade.objects.filter(latest=True, gradable=True, visit__in=list(by_visit))
    finals = list(known.select_related("visit__campaign"))
    if not finals:
        return None
    rows = []
    for name in names:
        thresholds = manifest_of(name).thresholds
        tried = []
        for final in finals:
            pictures = [(side, summaries[name]) for side, summaries in by_visit[final.visit_id]]
            threshold = threshold_of(final.visit) if name == campaign.grading_model else None
            tried.append((final, judge_visit(pictures, thresholds, threshold)))
        rows.append({"label": name} | _scored(tried))
    return {"by_several": sum(final.basis != Basis.SINGLE for final in finals), "rows": rows}


def _photographs_by_visit(campaign: Campaign, names: Sequence[str]) -> dict[UUID, list[tuple[str, dict[str, Summary]]]]:
    """Gives, by visit, each photograph that both models graded: its side, and their results by name."""
    trials = TrialResult.objects.filter(
        grading_model__in=names,
        summary__bundle__in=[models_with(name) for name in names],
        capture__visit__campaign=campaign,
    )
    by_capture: dict[Capture, dict[str, Summary]] = defaultdict(dict)
    for trial in trials.select_related("capture"):
        if trial.model_result.photograph:
            by_capture[trial.capture][trial.grading_model] = trial.summary
    by_visit = defaultdict(list)
    for capture, summaries in by_capture.items():
        if len(summaries) == len(names):
            by_visit[capture.visit_id].append((capture.eye, summaries))
    return by_visit


def _scored(tried: Sequence[tuple[FinalGrade, VisitVerdict]]) -> Figures:
    rows = []
    ill_are_caught = []
    well_are_cleared = []
    for final, verdict in tried:
        stages = [eye.grade for eye in verdict.eyes.values() if eye.grade is not None]
        if stages and verdict.p_referable is not None:
            rows.append((final.stage or 0, max(stages), verdict.p_referable, str(final.visit.person_id)))
        is_cleared = Triage(verdict.triage) == Triage.ROUTINE
        if final.referable:
            ill_are_caught.append(not is_cleared)
        elif final.stage == 0:
            well_are_cleared.append(is_cleared)
    shares = {"sensitivity": _share(ill_are_caught), "specificity": _share(well_are_cleared)}
    return agreement(rows) | {"n": len(tried)} | shares


def _share(outcomes: Sequence[bool]) -> Figures | None:
    if not outcomes:
        return None
    value = sum(outcomes) / len(outcomes)
    return {"value": value, "interval": wilson_interval(value, len(outcomes))}
