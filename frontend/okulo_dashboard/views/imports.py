"""Serves a campaign's Import tab: rosters for its coordinators, and folders of camera files for its administrators."""

from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

from django import forms
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, may
from okulo.common.errors import OperatorError, Refusal, RefusedError
from okulo.common.file_uploads import CameraFile, plan_upload
from okulo.common.image_files import is_clutter
from okulo.exchange.roster import drafts
from okulo.exchange.roster.sheet import check_size
from okulo.screening.file_intake import receive_file
from okulo.screening.intake import Sender
from okulo.screening.models import BOTH_EYES
from okulo_dashboard.http import SignedInRequest, administered, campaign_for
from okulo_vision.photo import UnreadableImageError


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


class CameraFileForm(forms.Form):
    """Takes one camera file from the page's script. `modified` is in milliseconds since 1970."""

    file = forms.FileField(allow_empty_file=True)
    modified = forms.IntegerField(min_value=0, max_value=10**13)
    participant = forms.CharField(max_length=200, required=False)
    eye = forms.ChoiceField(choices=[(eye, eye) for eye in BOTH_EYES], required=False)
    camera = forms.UUIDField(required=False)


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
    return render(request, "dashboard/imports.html", context | {"cameras": campaign.camera_set.filter(in_use=True)})


@require_POST
def camera_file(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Takes one file of a folder that the page is uploading."""
    campaign = administered(request, campaign_id)
    form = CameraFileForm(request.POST, request.FILES)
    if not form.is_valid():
        raise RefusedError(Refusal.invalid)
    given = form.cleaned_data
    if is_clutter(given["file"].name):
        return JsonResponse({"outcome": "ignored"})
    file = CameraFile(given["file"].name, given["file"].read(), datetime.fromtimestamp(given["modified"] / 1000, UTC))
    try:
        upload = plan_upload(file, campaign.id, given["participant"] or None, given["eye"] or None)
    except UnreadableImageError as error:
        raise RefusedError(Refusal.invalid, str(error)) from error
    known = receive_file(Sender(request.user, campaign.id), replace(upload, camera=given["camera"]), bulk=True)
    return JsonResponse({"outcome": "known" if known else "sent"})
