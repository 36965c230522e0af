"""Serves a study's report, which names nobody, and the lists behind it, which do."""

from dataclasses import dataclass
from typing import cast
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Camera
from okulo.clinical import calibration
from okulo.clinical.findings import Stage
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange.streams import csv_chunks
from okulo.reporting.metrics import Figures
from okulo.validation import studies
from okulo.validation.grades import Grade
from okulo.validation.matching import Matching
from okulo.validation.models import Study
from okulo.validation.proposals import propose_calibration
from okulo.validation.study_list import list_study
from okulo.validation.study_report import Report, report_of
from okulo.validation.study_visits import matching_of, open_matching
from okulo_dashboard.http import SignedInRequest, download
from okulo_dashboard.views.studies import study_for


class ChoiceForm(forms.Form):
    """Takes the threshold to report at, and which camera to list, by its place in the report."""

    threshold = forms.FloatField(
        min_value=calibration.LOWEST_THRESHOLD, max_value=calibration.HIGHEST_THRESHOLD, required=False
    )
    camera = forms.IntegerField(min_value=0, required=False)


@dataclass(frozen=True)
class Chosen:
    """Holds a study's report, and the threshold and camera that a request asks about."""

    study: Study
    matching: Matching
    report: Report | None
    threshold: float
    camera: int | None


def _chosen(request: SignedInRequest, study: Study, matching: Matching) -> Chosen:
    form = ChoiceForm(request.GET)
    if not form.is_valid():
        raise RefusedError(Refusal.invalid)
    report = report_of(matching.visits, study.thresholds, study.minutes_to_read)
    threshold = form.cleaned_data["threshold"] or studies.usual_threshold(study)
    return Chosen(study, matching, report, threshold, form.cleaned_data["camera"])


def _contents(chosen: Chosen, report: Report) -> dict[str, object]:
    usual = studies.usual_threshold(chosen.study)
    overall = report.everyone.figures_at(chosen.threshold)
    cameras = report.cameras if len(report.cameras) > 1 else []
    return {
        "campaign": chosen.study.campaign,
        "study": chosen.study,
        "today": timezone.localdate(),
        "counts": studies.count_files(chosen.study),
        "matching": chosen.matching,
        "tally": _tally(chosen.matching, report, overall).items(),
        "threshold": chosen.threshold,
        "usual_threshold": usual,
        "is_flattered": studies.taught_its_model(chosen.study),
        "overall": overall,
        "cameras": [each.figures_at(chosen.threshold) for each in report.cameras],
        "sweep": report.everyone.sweep(usual, chosen.threshold),
        "sweeps": [each.sweep(usual, chosen.threshold) for each in cameras],
    }


def _tally(matching: Matching, report: Report, overall: Figures) -> dict[str, int]:
    return {
        _("Files in the study"): len(matching.files),
        _("Photographs of the people counted"): overall["photographs"],
        _("Unreadable files, which count as ungradable"): sum(bool(file.error) for file in matching.files),
        _("Files left out"): len(matching.files_left),
        _("Rows left out"): len(matching.rows_left),
        _("People with a file still to come"): matching.unfinished,
        _("Later visits left out"): len(report.later_visits),
        _("People with sight-threatening disease"): overall["sight_threatening"],
        _("Referable people sent for a retake"): overall["referable_retaken"],
        _("People whom the readers could not grade"): overall["ungradable_to_readers"],
        _("Of those, cleared by the model"): overall["ungradable_cleared"],
    }


def _nothing_yet(request: SignedInRequest, study: Study) -> HttpResponse:
    messages.info(request, _("There is no report until some photographs have been analysed and have grades."))
    return redirect("study", study.campaign_id, study.id)


def report(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponse:
    study = study_for(request, campaign_id, study_id)
    chosen = _chosen(request, study, matching_of(study))
    if not chosen.report:
        return _nothing_yet(request, study)
    on_screen = {"has_links": True, "own_cameras": study.campaign.camera_set.filter(in_use=True)}
    return render(request, "dashboard/study_report.html", _contents(chosen, chosen.report) | on_screen)


def report_file(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponseBase:
    """Gives the report as one HTML file that needs nothing else."""
    study = study_for(request, campaign_id, study_id)
    chosen = _chosen(request, study, matching_of(study))
    if not chosen.report:
        return _nothing_yet(request, study)
    page = render_to_string("dashboard/study_report_file.html", _contents(chosen, chosen.report))
    log.record(Action.EXPORTED, request.user, campaign_id, study.id, "study report")
    return download(f"okulo-study-{timezone.localdate()}.html", [page.encode()], "text/html; charset=utf-8")


@require_POST
def propose(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponse:
    """Proposes a threshold for one of the campaign's cameras, from the people of one of the study's."""
    study = study_for(request, campaign_id, study_id)
    try:
        camera = forms.ModelChoiceField(study.campaign.camera_set.filter(in_use=True)).clean(request.POST.get("camera"))
    except forms.ValidationError as error:
        raise RefusedError(Refusal.invalid) from error
    propose_calibration(request.user, study, request.POST.get("people_of", ""), cast("Camera", camera))
    return redirect("calibration", campaign_id)


def missed(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponse:
    """Names the referable people who would have been cleared at a threshold."""
    study = study_for(request, campaign_id, study_id)
    chosen = _chosen(request, study, open_matching(request.user, study))
    if not chosen.report or (chosen.camera or 0) >= len(chosen.report.cameras):
        return _nothing_yet(request, study)
    group = chosen.report.everyone if chosen.camera is None else chosen.report.cameras[chosen.camera]
    people = [(visit, _in_words(visit.grade), person.score) for visit, person in group.missed_at(chosen.threshold)]
    context = {"campaign": study.campaign, "study": study, "threshold": chosen.threshold, "camera": group.camera}
    return render(request, "dashboard/study_missed.html", context | {"people": people})


def _in_words(grade: Grade) -> str:
    stage = _("Referable") if grade.stage is None else Stage(grade.stage).label
    return f"{stage} · {_('Maculopathy')}" if grade.oedema else stage


def full_list(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponseBase:
    """Gives every file and row, and what became of it, as CSV."""
    study = study_for(request, campaign_id, study_id)
    chosen = _chosen(request, study, open_matching(request.user, study))
    log.record(Action.EXPORTED, request.user, campaign_id, study.id, "study list")
    lines = list_study(chosen.matching, chosen.report, chosen.threshold)
    return download(f"okulo-study-{timezone.localdate()}.csv", csv_chunks(lines), "text/csv; charset=utf-8")
