"""A campaign's Model tab: the model's record, and installing, comparing and activating others."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.analysis import grading_models
from okulo.analysis.models import Lane
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import clearance
from okulo.reporting.model_trial import start_trial, trial_figures
from okulo.reporting.snapshots import figures_of
from okulo_dashboard import stale
from okulo_dashboard.http import SignedInRequest, administered
from okulo_vision.manifest import BundleError
from okulo_vision.visit import visit_threshold

CHANGES_SHOWN = 30


class ChangeForm(forms.Form):
    action = forms.CharField()
    grading_model = forms.CharField(required=False)
    threshold = forms.FloatField(
        label=gettext_lazy("Referral threshold"),
        min_value=grading_models.LOWEST_THRESHOLD,
        max_value=grading_models.HIGHEST_THRESHOLD,
        required=False,
    )


def _model_settings(campaign: Campaign) -> dict[str, object]:
    settings = {name: getattr(campaign, name) for name in ("grading_model", "refer_threshold", "cleared_by")}
    return settings | {"last_change": campaign.model_changes.last()}


def record(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    campaign = administered(request, campaign_id)
    return _render(request, campaign, campaign.refer_threshold)


def _render(request: SignedInRequest, campaign: Campaign, threshold: float | None, status: int = 200) -> HttpResponse:
    figures, as_of = figures_of(campaign, "model")
    groups = {_("By camera"): figures["camera"], _("By site"): figures["site"], _("By month"): figures["month"]}
    others = [name for name in grading_models.models_of(campaign) if name != campaign.grading_model]
    context = {
        "campaign": campaign,
        "version": stale.version_of(_model_settings(campaign)),
        "threshold": threshold,
        "as_of": as_of,
        "overall": figures["all"],
        "of_models": figures["models"],
        "groups": groups.items(),
        "drifting": [row["label"] or _("Not stated") for rows in groups.values() for row in rows if row["drift"]],
        "in_use": grading_models.models_in_use(campaign),
        "own_threshold": visit_threshold(grading_models.manifest_of(campaign.grading_model).thresholds),
        "record": clearance.record_of(campaign),
        "candidates": [(name, trial_figures(campaign, name)) for name in others],
        "before": grading_models.model_before(campaign),
        "history": campaign.model_changes.select_related("made_by").reverse()[:CHANGES_SHOWN],
        "trials_waiting": campaign.jobs.filter(lane=Lane.TRIAL).count(),
    }
    return render(request, "dashboard/model.html", context, status=status)


@require_POST
def install(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Takes an uploaded bundle, once it has been run and found sound."""
    from okulo_vision.validation import validate_model  # noqa: PLC0415 - a web process seldom needs ONNX Runtime

    campaign = administered(request, campaign_id)
    files = {each.name or "": each.read() for each in request.FILES.getlist("files")}
    try:
        grading_models.install(request.user, campaign, *validate_model(files))
    except BundleError as error:
        messages.error(request, _("This bundle was not installed.") + f" {error}")
    else:
        messages.success(request, _("The bundle is installed. Compare it before you activate it."))
    return redirect("model", campaign.id)


@require_POST
def change(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Carries out one of the tab's buttons."""
    campaign = administered(request, campaign_id)
    form = ChangeForm(request.POST)
    if not form.is_valid():
        raise RefusedError(Refusal.invalid, _("The threshold must be from 0.01 to 0.5."))
    given = form.cleaned_data
    match given["action"]:
        # These two can undo nobody's work, and stopping the model must never wait.
        case "compare":
            start_trial(request.user, campaign, given["grading_model"])
        case "stop-clearing":
            clearance.switch(request.user, campaign, on=False)
        case _:
            with stale.held(request, campaign) as campaign:
                is_stale = stale.changed_since(request.POST.get("version"), _model_settings(campaign))
                if not is_stale:
                    _change_model(request, campaign, **given)
            if is_stale:
                messages.error(request, stale.MESSAGE)
                typed = given["threshold"] if "threshold" in request.POST else campaign.refer_threshold
                return _render(request, campaign, typed, stale.STATUS)
            messages.success(request, _("Saved."))
    return redirect("model", campaign.id)


def _change_model(
    request: SignedInRequest, campaign: Campaign, action: str, grading_model: str, threshold: float | None
) -> None:
    match action:
        case "activate":
            grading_models.activate(request.user, campaign, grading_model, threshold)
        case "roll-back":
            grading_models.roll_back(request.user, campaign)
        case "clear":
            clearance.switch(request.user, campaign, on=True)
        case _:
            raise RefusedError(Refusal.invalid)
