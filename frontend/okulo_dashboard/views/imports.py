"""Serves a campaign's Import tab: rosters for its coordinators, and folders of camera files for its administrators."""

from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, may
from okulo.common.errors import OperatorError, Refusal, RefusedError
from okulo.common.file_uploads import CameraFile, plan_upload
from okulo.common.image_files import is_clutter
from okulo.common.table_files import LARGEST_FILE
from okulo.people import roster
from okulo.people.roster_file import Roster, read_roster
from okulo.screening.file_intake import receive_file
from okulo.screening.intake import Sender
from okulo.screening.models import BOTH_EYES
from okulo_dashboard.http import SignedInRequest, administered, campaign_for
from okulo_vision.photo import UnreadableImageError

ROWS_PREVIEWED = 20
PROBLEMS_SHOWN = 200


class RosterForm(forms.Form):
    """Takes the roster's file."""

    file = forms.FileField(
        label=gettext_lazy("CSV or XLSX file"), widget=forms.FileInput({"accept": ".csv,.xlsx,.txt,.tsv"})
    )

    def clean_file(self) -> bytes:
        if self.cleaned_data["file"].size > LARGEST_FILE:
            raise forms.ValidationError(_("The file is larger than the limit of 10 MB. Split it."))
        return bytes(self.cleaned_data["file"].read())


class RosterFormatForm(forms.Form):
    """Asks how the roster writes its dates and text, where the file can't say."""

    order = forms.ChoiceField(
        label=gettext_lazy("Dates are written"),
        required=False,
        choices=[
            ("", gettext_lazy("Not stated")),
            ("day_first", gettext_lazy("Day first")),
            ("month_first", gettext_lazy("Month first")),
        ],
    )
    encoding = forms.ChoiceField(
        label=gettext_lazy("A CSV file's text is"),
        required=False,
        choices=[
            ("", "UTF-8"),
            ("cp1252", gettext_lazy("Windows, Western")),
            ("cp1256", gettext_lazy("Windows, Arabic")),
            ("utf-16", gettext_lazy("Unicode text (UTF-16)")),
        ],
    )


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
        return redirect("roster", campaign.id, roster.save_draft(request.user, campaign, form.cleaned_data["file"]).id)
    context = {"campaign": campaign, "form": form, "administers": may(request.user, Ability.administer, campaign.id)}
    return render(request, "dashboard/imports.html", context | {"cameras": campaign.camera_set.filter(in_use=True)})


def preview(request: SignedInRequest, campaign_id: UUID, draft_id: UUID) -> HttpResponse:
    """Shows what a roster holds, and on a POST, imports it."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    draft = get_object_or_404(campaign.roster_drafts, id=draft_id)
    form = RosterFormatForm(request.GET, label_suffix="")
    if not form.is_valid():
        raise RefusedError(Refusal.invalid)
    context = {"campaign": campaign, "form": form}
    encoding = form.cleaned_data["encoding"] or "utf-8-sig"
    order = form.cleaned_data["order"] or None
    try:
        read = read_roster(roster.open_draft(request.user, draft), encoding, order)
    except OperatorError as error:
        return render(request, "dashboard/roster.html", context | {"unreadable": error, "roster": Roster()})
    if request.method == "POST":
        count = roster.import_roster(request.user, draft, read)
        messages.success(request, _("People added: %(count)s.") % {"count": count})
        return redirect("imports", campaign.id)
    people = roster.sort_out(campaign, read.people)
    shown = {
        "roster": read,
        "people": list(read.people.items())[:ROWS_PREVIEWED],
        "problems": read.problems[:PROBLEMS_SHOWN],
        "new": len(people.new),
        "known": len(read.people) - len(people.new) - len(people.withdrawn),
        "withdrawn": people.withdrawn,
    }
    return render(request, "dashboard/roster.html", context | shown)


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
