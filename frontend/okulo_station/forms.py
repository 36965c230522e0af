"""What the nurse types."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from okulo.clinical.context import ACUITIES, Diabetes, Symptoms
from okulo.clinical.findings import SIDES
from okulo.station.clock import today
from okulo.station.patients import Patient
from okulo.station.visits import ABSENT, Visit

EARLIEST_BIRTH = date(1900, 1, 1)
UNSAID = ("", "–")  # noqa: RUF001
EYES = {"right": _("Right eye"), "left": _("Left eye")}
EXCUSES = (
    (ABSENT, _("The eye is absent")),
    ("no_view", _("The retina could not be seen")),
    ("declined", _("The person declined")),
    ("unable", _("The person could not keep still or open the eye")),
    ("equipment", _("The camera failed")),
)


def _choice(label: Any, choices: Any) -> forms.ChoiceField:  # noqa: ANN401 - lazy text
    return forms.ChoiceField(label=label, choices=lambda: [UNSAID, *choices()], required=False)


def _acuity(label: Any) -> forms.ChoiceField:  # noqa: ANN401
    return _choice(label, lambda: zip(ACUITIES, ACUITIES, strict=True))


def _yes_or_no(label: Any) -> forms.NullBooleanField:  # noqa: ANN401
    widget = forms.Select(choices=[UNSAID, ("True", _("Yes")), ("False", _("No"))])
    return forms.NullBooleanField(label=label, widget=widget, required=False)


class Form(forms.Form):
    def __init__(self, *arguments: Any, **options: Any) -> None:  # noqa: ANN401 - Django's own
        super().__init__(*arguments, **options)
        self.label_suffix = ""


class WalkInForm(Form):
    """Checks in someone who is not on the day's list."""

    name = forms.CharField(label=_("Name"), max_length=200, required=False)
    reference = forms.CharField(label=_("Record number"), max_length=64, required=False)
    born_on = forms.DateField(label=_("Date of birth"), required=False, widget=forms.DateInput({"type": "date"}))
    sex = _choice(_("Sex"), lambda: [("female", _("Female")), ("male", _("Male")), ("other", _("Other"))])
    phone = forms.CharField(label=_("Phone"), max_length=40, required=False, widget=forms.TelInput)

    def clean_born_on(self) -> date | None:
        born_on: date | None = self.cleaned_data["born_on"]
        if born_on and not EARLIEST_BIRTH <= born_on <= today():
            raise forms.ValidationError(_("Check the date of birth."))
        return born_on

    def clean(self) -> None:
        if not (self.errors or self.cleaned_data["name"] or self.cleaned_data["reference"]):
            self.add_error("name", _("Give their name or their record number."))

    def patient(self) -> Patient:
        return Patient(**self.cleaned_data)


class DetailsForm(Form):
    """Records what the clinical rules need beside the photographs. Its fields are named as the API names them."""

    acuity_right = _acuity(_("Acuity, right"))
    acuity_left = _acuity(_("Acuity, left"))
    pinhole_right = _acuity(_("Pinhole, right"))
    pinhole_left = _acuity(_("Pinhole, left"))
    pregnant = _yes_or_no(_("Pregnant"))
    pregnancy_weeks = forms.IntegerField(label=_("Weeks of pregnancy"), min_value=1, max_value=45, required=False)
    symptoms = _choice(_("Symptoms"), Symptoms.choices)
    diabetes = _choice(_("Diabetes"), Diabetes.choices)
    treated_before = _yes_or_no(_("Treated before"))
    dilated = _yes_or_no(_("Dilated"))
    right = _choice(_("No photograph of the right eye, because"), lambda: EXCUSES)
    left = _choice(_("No photograph of the left eye, because"), lambda: EXCUSES)

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("pregnancy_weeks") and given.get("pregnant") is False:
            self.add_error("pregnancy_weeks", _("Weeks of pregnancy are given, but she is marked as not pregnant."))
        if all(given.get(side) == ABSENT for side in SIDES):
            self.add_error("left", _("Only one eye can be absent."))

    def context(self) -> dict[str, Any]:
        return {name: value for name, value in self._answers().items() if name not in SIDES}

    def excused(self) -> dict[str, str]:
        return {name: value for name, value in self._answers().items() if name in SIDES}

    def _answers(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in {None, ""}}


class PhotoForm(Form):
    """Says whose a photograph is, and of which eye."""

    visit = forms.Field()
    eye = _choice(_("Eye"), EYES.items)

    def __init__(self, visits: Sequence[Visit], *arguments: Any, **options: Any) -> None:  # noqa: ANN401
        super().__init__(*arguments, **options)
        self.fields["visit"] = forms.TypedChoiceField(
            label=_("Patient"),
            choices=[UNSAID, *((str(each.id), _described(each)) for each in visits)],
            coerce={str(each.id): each for each in visits}.__getitem__,
        )


def _described(visit: Visit) -> str:
    parts = (visit.patient.title, visit.patient.id_for_camera, "" if visit.day == today() else str(visit.day))
    return " · ".join(dict.fromkeys(filter(None, parts)))
