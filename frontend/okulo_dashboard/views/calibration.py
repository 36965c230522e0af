"""A campaign's Calibration tab: each camera's threshold, and what an ophthalmologist decides about it."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from okulo.analysis.grading_models import models_with
from okulo.analysis.models import Calibration
from okulo.analysis.thresholds import Thresholds, thresholds_of
from okulo.campaigns.access import Ability, campaigns_for, may
from okulo.campaigns.models import Camera
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import calibrations
from okulo.grading.rejudging import no_longer_cleared
from okulo.reporting.snapshots import figures_of
from okulo_dashboard.http import SignedInRequest, campaign_for

HISTORY_SHOWN = 50


def cameras(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    campaign = campaign_for(request, campaign_id, Ability.oversee_model)
    figures, as_of = figures_of(campaign, "cameras")
    thresholds = thresholds_of(campaign)
    listed = [each for each in campaign.camera_set.all() if each.in_use or each.id in thresholds.by_camera]
    context = {
        "campaign": campaign,
        "as_of": as_of,
        "default": thresholds.default,
        "cards": [_card(each, thresholds) | figures["cameras"].get(str(each.id), {}) for each in listed],
        "without_camera": figures["without_camera"],
        "decides": may(request.user, Ability.adjudicate, campaign.id),
        "history": campaign.calibrations.select_related("camera", "accepted_by", "changed_by")[:HISTORY_SHOWN],
    }
    return render(request, "dashboard/calibration.html", context)


def _card(camera: Camera, thresholds: Thresholds) -> dict[str, object]:
    present = camera.calibrations.filter(models_used=models_with(camera.campaign.grading_model))
    proposal = present.proposed().first()
    calibration = present.in_force().first()
    return {
        "camera": camera,
        "threshold": thresholds.of(camera.id),
        "calibration": calibration,
        "proposal": proposal,
        "returned_by_accepting": proposal and no_longer_cleared(camera, proposal.threshold).count(),
        "returned_by_withdrawing": calibration and no_longer_cleared(camera, thresholds.default).count(),
    }


@require_POST
def propose(request: SignedInRequest, camera_id: UUID) -> HttpResponse:
    camera = get_object_or_404(Camera, id=camera_id, campaign__in=campaigns_for(request.user, Ability.adjudicate))
    calibrations.propose(request.user, camera)
    return redirect("calibration", camera.campaign_id)


@require_POST
def decide(request: SignedInRequest, calibration_id: UUID) -> HttpResponse:
    """Accepts or declines a proposal, or withdraws a calibration."""
    as_doctor = campaigns_for(request.user, Ability.adjudicate)
    calibration = get_object_or_404(Calibration, id=calibration_id, campaign__in=as_doctor)
    decision = calibrations.DECISIONS.get(request.POST.get("action", ""))
    if decision is None:
        raise RefusedError(Refusal.invalid)
    decision(request.user, calibration)
    return redirect("calibration", calibration.campaign_id)


@require_POST
def dismiss(request: SignedInRequest, calibration_id: UUID) -> HttpResponse:
    calibration = get_object_or_404(Calibration.objects.visible_to(request.user), id=calibration_id)
    calibrations.dismiss(request.user, calibration, request.POST.get("status", ""))
    return redirect("home")
