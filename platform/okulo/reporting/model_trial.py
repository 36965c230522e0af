"""Comparing models on this campaign's own graded images, before one is trusted with patients."""

from collections import defaultdict
from typing import Any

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
from okulo.common.errors import Refusal, RefusedError
from okulo.common.proportions import wilson_interval
from okulo.grading.known_cases import best_known
from okulo.grading.models import Basis, EyeGrade
from okulo.reporting.metrics import Figures
from okulo.reporting.model_record import agreement
from okulo.screening.models import Capture

VISITS_TRIED = 200


@transaction.atomic
def start_trial(administrator: User, campaign: Campaign, grading_model: str) -> None:
    """Both models see the same kept images, so neither gains from having had the original."""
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
    """An eye at a time, on the eyes that both this model and the one in use have seen."""
    names = [campaign.grading_model, grading_model]
    tried = TrialResult.objects.filter(
        grading_model__in=names,
        summary__bundle__in=[models_with(name) for name in names],
        capture__visit__campaign=campaign,
    )
    by_capture: dict[tuple[Any, ...], dict[str, Any]] = defaultdict(dict)
    for *key, name, summary in tried.values_list(
        "capture__visit", "capture__eye", "capture", "grading_model", "summary"
    ):
        by_capture[tuple(key)][name] = summary
    by_eye = defaultdict(list)
    for (visit, eye, _capture), summaries in by_capture.items():
        if len(summaries) == 2 and all(each.get("grade") is not None for each in summaries.values()):
            by_eye[visit, eye].append(summaries)
    finals = EyeGrade.objects.filter(reading__final__latest=True, reading__visit__in={key[0] for key in by_eye})
    grades = finals.filter(gradable=True).select_related("reading__visit", "reading__final")
    eyes = [(grade, by_eye[seen]) for grade in grades if (seen := (grade.reading.visit_id, grade.eye)) in by_eye]
    if not eyes:
        return None
    thresholds = [manifest_of(campaign.grading_model, campaign.refer_threshold), manifest_of(grading_model)]
    return {
        "eyes": len(eyes),
        "by_several": sum(grade.reading.final.basis != Basis.SINGLE for grade, _fields in eyes),
        "rows": [
            {"label": name}
            | _scored(
                [(grade, [each[name] for each in fields]) for grade, fields in eyes], manifest.thresholds["refer"]
            )
            for name, manifest in zip(names, thresholds, strict=True)
        ],
    }


def _scored(eyes: list[tuple[EyeGrade, list[dict[str, Any]]]], threshold: float) -> Figures:
    def share(outcomes: list[bool]) -> Figures | None:
        value = sum(outcomes) / max(len(outcomes), 1)
        return {"value": value, "interval": wilson_interval(value, len(outcomes))} if outcomes else None

    def cleared(fields: list[dict[str, Any]]) -> bool:
        return all(each["triage"] == "routine" and each["p_referable"] < threshold for each in fields)

    rows = [
        (
            grade.stage or 0,
            max(each["grade"] for each in fields),
            max(each["p_referable"] for each in fields),
            str(grade.reading.visit.person_id),
        )
        for grade, fields in eyes
    ]
    return agreement(rows) | {
        "n": len(eyes),
        "sensitivity": share(
            [not cleared(fields) for grade, fields in eyes if grade.scheme.is_referable(grade.finding())]
        ),
        "specificity": share(
            [
                cleared(fields)
                for grade, fields in eyes
                if grade.stage == 0 and not grade.scheme.is_referable(grade.finding())
            ]
        ),
    }
