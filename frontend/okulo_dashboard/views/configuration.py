"""A campaign's Settings tab, and its facilities, sites and cameras."""

from typing import Any, cast
from uuid import UUID, uuid4

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.access import Ability, staff_of
from okulo.campaigns.configuration import save_settings
from okulo.campaigns.languages import languages_of
from okulo.campaigns.models import Camera, Campaign, Facility, ReferenceData, Site
from okulo.care.owners import hand_steps_to_usual_owner
from okulo.privacy.retention import past_retention
from okulo_dashboard import stale
from okulo_dashboard.http import DateInput, SignedInRequest, administered, quick_count

KINDS: dict[str, tuple[type[ReferenceData], object, tuple[str, ...]]] = {
    "facility": (Facility, gettext_lazy("Facilities"), ("name", "address", "phone", "email", "in_use")),
    "site": (Site, gettext_lazy("Sites"), ("name", "facility", "in_use")),
    "camera": (Camera, gettext_lazy("Cameras"), ("name", "lens_adapter", "in_use")),
}


class RecordForm(stale.VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    """Edits a campaign, or one of its facilities, sites or cameras."""


class SettingsForm(RecordForm):
    class Meta:
        model = Campaign
        fields = (
            "name",
            "country",
            "contact",
            "starts_on",
            "ends_on",
            "target",
            "language",
            "reading_policy",
            "assisted",
            "coordinator",
            "retention_years",
        )
        widgets = {"starts_on": DateInput(), "ends_on": DateInput()}  # noqa: RUF012

    def __init__(self, *arguments: Any, **options: Any) -> None:  # noqa: ANN401 - as Django's forms take them
        super().__init__(*arguments, **options)
        languages = languages_of(self.instance.id).items()
        self.fields["language"] = forms.ChoiceField(label=self.fields["language"].label, choices=languages)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("starts_on") and given.get("ends_on") and given["ends_on"] < given["starts_on"]:
            self.add_error("ends_on", _("The end can't be before the start."))
        years = given.get("retention_years")
        if years and "retention_years" in self.changed_data and (due := past_retention(self.instance, years)).exists():
            label = _("Erase, for good, the people who are already past this limit: %(count)s") % {
                "count": quick_count(due)
            }
            self.fields[f"erase_after_{years}"] = forms.BooleanField(label=label)
            if f"erase_after_{years}" not in self.data:
                self.add_error("retention_years", _("This would erase people at once. Confirm that below."))
        return given


def settings(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows and saves the campaign's settings."""
    campaign = administered(request, campaign_id)
    with stale.held(request, campaign) as edited:
        form = SettingsForm(request.POST or None, instance=edited, label_suffix="")
        form.fields["coordinator"].queryset = staff_of(campaign.id, Ability.follow_up)  # type: ignore[attr-defined]
        if form.is_valid():
            save_settings(request.user, edited, [name for name in form.changed_data if name in form.Meta.fields])
    if not form.is_valid():
        return render(request, "dashboard/settings.html", {"campaign": campaign, "form": form}, status=form.status)
    if "coordinator" in form.changed_data:
        hand_steps_to_usual_owner(campaign.id)
    messages.success(request, _("Saved."))
    return redirect("settings", campaign.id)


def places(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Lists the campaign's facilities, sites and cameras."""
    campaign = administered(request, campaign_id)
    lists = [
        (kind, title, model._default_manager.filter(campaign=campaign), uuid4())
        for kind, (model, title, _fields) in KINDS.items()
    ]
    return render(request, "dashboard/places.html", {"campaign": campaign, "lists": lists})


def place(request: SignedInRequest, campaign_id: UUID, kind: str, item_id: UUID) -> HttpResponse:
    """Adds or edits one of those. A new one has its id from the start, so a form that is sent twice adds it once."""
    campaign = administered(request, campaign_id)
    if kind not in KINDS:
        raise Http404
    model, title, fields = KINDS[kind]
    form_class = forms.modelform_factory(model, RecordForm, fields)
    with stale.held(request, campaign):
        item = model._default_manager.filter(id=item_id).first() or model(id=item_id, campaign=campaign)
        if item.campaign_id != campaign.id:
            raise Http404
        form = cast("RecordForm", form_class(request.POST or None, instance=item, label_suffix=""))
        if "facility" in form.fields:
            form.fields["facility"].queryset = Facility.objects.filter(campaign=campaign)  # type: ignore[attr-defined]
        if form.is_valid():
            save_settings(request.user, item, form.changed_data)
            return redirect("places", campaign.id)
    context = {"campaign": campaign, "form": form, "title": title}
    return render(request, "dashboard/settings.html", context, status=form.status)
