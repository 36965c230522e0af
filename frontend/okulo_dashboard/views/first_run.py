"""The first-run page, which sets up a clinic, and the page for changing the time zone afterwards."""

import json
from functools import cache
from typing import Any

from babel.core import get_global
from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _
from phonenumbers import SUPPORTED_REGIONS

from okulo.campaigns import time_zone
from okulo.campaigns.access import require_running_the_server
from okulo.campaigns.countries import country_choices
from okulo.campaigns.first_run import Clinic, awaits_setting_up, set_up_clinic
from okulo.clinical.protocols import DEFAULT_PRESET
from okulo_dashboard.http import SignedInRequest, saved
from okulo_dashboard.setting_up import begin_steps, next_step, steps_at
from okulo_dashboard.views.campaigns import preset_choices

NO_CHOICE = ("", "---------")


def _zone_choices() -> list[tuple[str, str]]:
    return [NO_CHOICE, *((name, name.replace("_", " ")) for name in time_zone.zone_names())]


def _zone_field() -> forms.ChoiceField:
    return forms.ChoiceField(label=gettext_lazy("Time zone"), choices=_zone_choices)


class TimeZoneForm(forms.Form):
    time_zone = _zone_field()


class ClinicForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name of your clinic or programme"),
        help_text=gettext_lazy("Patients see it on letters and texts."),
        max_length=120,
    )
    preset = forms.ChoiceField(
        label=gettext_lazy("Protocol"),
        help_text=gettext_lazy("A clinician must approve it before use. It can be edited later."),
        choices=preset_choices,
        initial=DEFAULT_PRESET,
    )
    country = forms.ChoiceField(label=gettext_lazy("Country"), choices=lambda: [NO_CHOICE, *country_choices()])
    time_zone = _zone_field()
    site = forms.CharField(label=gettext_lazy("Where people are photographed"), max_length=120)
    hospital = forms.CharField(label=gettext_lazy("The hospital that you refer to"), max_length=120)
    hospital_phone = forms.CharField(label=gettext_lazy("The hospital's phone"), max_length=40, required=False)
    works_alone = forms.TypedChoiceField(
        label=gettext_lazy("Who does the work?"),
        choices=(
            ("yes", gettext_lazy("I do everything: I photograph, grade as the ophthalmologist, and follow up.")),
            ("no", gettext_lazy("A team. I will give each person their role.")),
        ),
        coerce=lambda answer: answer == "yes",
        widget=forms.RadioSelect,
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:  # noqa: ANN401 - as Django's forms take them
        super().__init__(*arguments, **options)
        if time_zone.is_set_by_operator():
            del self.fields["time_zone"]
        else:
            self.fields["time_zone"].widget.attrs["data-places"] = _places()


@cache
def _places() -> str:
    """Gives each zone and its country as JSON, under both its own name and the older one that browsers may use."""
    places = {}
    for zone in time_zone.zone_names():
        known_as = get_global("zone_aliases").get(zone, zone)
        if (country := get_global("zone_territories").get(known_as)) in SUPPORTED_REGIONS:
            places[zone] = (zone, country)
            places.setdefault(known_as, (zone, country))
    return json.dumps(places)


def set_up(request: SignedInRequest) -> HttpResponse:
    require_running_the_server(request.user)
    if not awaits_setting_up(request.user):
        return redirect(next_step(request))
    begin_steps(request)
    language = get_language() or "en"
    form = ClinicForm(request.POST or None, label_suffix="")
    if saved(form, lambda: set_up_clinic(request.user, Clinic(language=language, **form.cleaned_data))):
        return redirect(next_step(request))
    context = {
        "form": form,
        "title": _("Set up your clinic"),
        "hint": _("All of this can be changed later."),
        "button": _("Continue"),
        "steps": steps_at(request, "set-up"),
    }
    return render(request, "dashboard/set_up.html", context)


def choose_time_zone(request: SignedInRequest) -> HttpResponse:
    require_running_the_server(request.user)
    present = {"time_zone": timezone.get_current_timezone_name()}
    form = TimeZoneForm(request.POST or None, initial=present, label_suffix="")
    if saved(form, lambda: time_zone.set_time_zone(request.user, form.cleaned_data["time_zone"])):
        messages.success(request, _("Saved."))
        return redirect("status")
    return render(request, "dashboard/set_up.html", {"form": form, "title": _("Time zone"), "button": _("Save")})
