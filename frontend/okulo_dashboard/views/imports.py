"""Serves a campaign's Import tab: rosters for its coordinators, and folders of camera files for its administrators."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy

from okulo.campaigns.access import Ability, may
from okulo.common.errors import OperatorError
from okulo.exchange.roster import drafts
from okulo.exchange.roster.sheet import check_size
from okulo.filing.imports import recent_imports
from okulo_dashboard.folder_forms import MOST_FILES
from okulo_dashboard.http import SignedInRequest, campaign_for

# What can become of a camera's file, as `folders.camera_file` answers.
OUTCOMES = {
    "sent": gettext_lazy("Sent"),
    "tray": gettext_lazy("Sent to the tray"),
    "mended": gettext_lazy("Already here, and now filled in"),
    "known": gettext_lazy("Already here"),
    "refused": gettext_lazy("Refused"),
}


class RosterForm(forms.Form):
    """Takes the roster's file."""

    file = forms.FileField(
        label=gettext_lazy("CSV or XLSX file"), widget=forms.FileInput({"accept": ".csv,.xlsx,.txt,.tsv"})
    )

    def clean_file(self) -> bytes:
        try:
            check_size(self.cleaned_data["file"].size)
        except OperatorError as error:
            raise forms.ValidationError(str(error)) from error
        return bytes(self.cleaned_data["file"].read())


def imports(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Takes a roster, and keeps it for its preview."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    form = RosterForm(request.POST or None, request.FILES or None, label_suffix="")
    if form.is_valid():
        return redirect("roster", campaign.id, drafts.save_draft(request.user, campaign, form.cleaned_data["file"]).id)
    context = {"campaign": campaign, "form": form, "administers": may(request.user, Ability.administer, campaign.id)}
    context["waiting"] = campaign.held_rows.waiting().count()
    recent = campaign.roster_drafts.exclude(asked_by=None).defer("sealed_file", "sealed_report")
    context["drafts"] = recent.select_related("asked_by").order_by("-created_at")
    if context["administers"]:
        context |= {"sites": campaign.site_set.filter(in_use=True), "cameras": campaign.camera_set.filter(in_use=True)}
        context |= {"folder_imports": recent_imports(campaign), "outcomes": OUTCOMES.items(), "most_files": MOST_FILES}
    return render(request, "dashboard/imports.html", context)
