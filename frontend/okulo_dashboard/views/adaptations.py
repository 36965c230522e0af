"""Serves the pages on which a campaign's administrators adapt the model, and see whether that helped."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.validation import adaptations
from okulo.validation.campaign_visits import recent_finals
from okulo.validation.models import Adaptation, Study
from okulo_dashboard.http import SignedInRequest, administered, quick_count

MODELS_COMPARED = {
    "in_use": gettext_lazy("The model in use"),
    "reset": gettext_lazy("The model in use, with its threshold set anew"),
    "adapted": gettext_lazy("The adapted model"),
}


def listing(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Lists a campaign's adaptations, and on a POST starts one."""
    campaign = administered(request, campaign_id)
    context = {"campaign": campaign, "adaptations": campaign.adaptations.defer("sealed_model")}
    try:
        usable = adaptations.studies_to_learn_from(campaign, adaptations.trunk_in_use(campaign))
    except RefusedError as error:
        return render(request, "dashboard/adaptations.html", context | {"refusal": error})
    if request.method == "POST":
        started = adaptations.start_adaptation(request.user, campaign, _ticked(request, campaign))
        return redirect("adaptation", campaign.id, started.id)
    sources = {
        "final_grades": quick_count(recent_finals(campaign)),
        "studies": usable,
        "other_studies": campaign.studies.exclude(id__in=usable.values("id")).without_contents(),
    }
    return render(request, "dashboard/adaptations.html", context | sources)


def _ticked(request: SignedInRequest, campaign: Campaign) -> list[Study]:
    field = forms.ModelMultipleChoiceField(campaign.studies.all(), required=False)
    try:
        return list(field.clean(request.POST.getlist("study")))
    except forms.ValidationError as error:
        raise RefusedError(Refusal.stale) from error


def _adaptation_for(request: SignedInRequest, campaign_id: UUID, adaptation_id: UUID) -> Adaptation:
    return get_object_or_404(Adaptation.objects.visible_to(request.user), campaign=campaign_id, id=adaptation_id)


def adaptation(request: SignedInRequest, campaign_id: UUID, adaptation_id: UUID) -> HttpResponse:
    """Shows how an adapted model compares. A POST installs it, or deletes it."""
    adaptation = _adaptation_for(request, campaign_id, adaptation_id)
    if request.method != "POST":
        return render(request, "dashboard/adaptation.html", _contents(adaptation))
    match request.POST.get("action"):
        case "install":
            named = {"name": adaptations.install_adapted(request.user, adaptation)}
            messages.success(request, _("%(name)s is installed. It grades nobody until you activate it.") % named)
            return redirect("model", campaign_id)
        case "delete":
            adaptations.delete_adaptation(request.user, adaptation)
            return redirect("adaptations", campaign_id)
    raise RefusedError(Refusal.invalid)


def progress(request: SignedInRequest, campaign_id: UUID, adaptation_id: UUID) -> HttpResponse:
    contents = _contents(_adaptation_for(request, campaign_id, adaptation_id))
    return render(request, "dashboard/adaptation.html#outcome", contents)


def _contents(adaptation: Adaptation) -> dict[str, object]:
    rows = adaptation.figures.get("rows", {})
    return {
        "campaign": adaptation.campaign,
        "adaptation": adaptation,
        "figures": adaptation.figures,
        "rows": [(label, rows[name]) for name, label in MODELS_COMPARED.items() if name in rows],
        "waiting": adaptation.tasks.exclude(capture=None).count(),
    }
