"""The forms on a person's next step. They only gather what was typed: `care.facts` judges it."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.campaigns.access import Ability, staff_of
from okulo.campaigns.models import Facility
from okulo.campaigns.protocols import present_protocol
from okulo.care.facts import Entry
from okulo.care.models import Fact, NextStep
from okulo.clinical.record import HOSPITAL_REPORTS, Happening
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.screening.models import BOTH_EYES
from okulo_dashboard import stale
from okulo_dashboard.examination_form import ExaminedEyeForm
from okulo_dashboard.http import DateInput

# Which of the form's dates is a fact's `day`.
DAY_FIELDS = {
    Happening.BOOKED: "appointment",
    Happening.STEP_CHOSEN: "due",
    **dict.fromkeys(HOSPITAL_REPORTS, "review"),
}


def _state_of(step: NextStep) -> dict[str, object]:
    """Gives what the user saw when they chose what to record."""
    names = ("kind", "due_on", "status", "appointment_on", "failed_attempts", "facility")
    return {name: getattr(step, name) for name in names}


def _kind_choices() -> list[tuple[str, str]]:
    return [("", "—"), *((kind.value, kind.label) for kind in GRADED_KINDS)]


class FactForm(stale.VersionedForm, forms.Form):
    """Records something that has happened. The stylesheet shows each detail only beside the choices that need it."""

    what = forms.ChoiceField(label=_("What happened"), widget=forms.RadioSelect)
    on = forms.DateField(label=_("When it happened"), required=False, widget=DateInput(), initial=timezone.localdate)
    appointment = forms.DateField(label=_("Date of the appointment"), required=False, widget=DateInput())
    seen_early = forms.BooleanField(label=_("They were seen before the day of their appointment"), required=False)
    review = forms.DateField(
        label=_("Next review or screening, if the hospital named one"), required=False, widget=DateInput()
    )
    hospital = forms.ModelChoiceField(Facility.objects.none(), label=_("Facility"), required=False)
    chosen_kind = forms.ChoiceField(label=_("The step"), required=False, choices=_kind_choices)
    due = forms.DateField(label=_("Due by"), required=False, widget=DateInput())
    note = forms.CharField(
        label=_("Note or reason"), required=False, max_length=1000, widget=forms.Textarea({"rows": 2, "dir": "auto"})
    )

    def __init__(self, step: NextStep, offered: Sequence[Happening], data: QueryDict | None = None) -> None:
        super().__init__(data, initial=_state_of(step), label_suffix="")
        choices = [(each.value, each.label) for each in offered if each != Happening.ASSIGNED]
        self.fields["what"].choices = choices  # type: ignore[attr-defined]
        if not step.appointment_on:
            del self.fields["seen_early"]
        if step.facility_id:
            del self.fields["hospital"]
        else:
            in_use = Facility.objects.filter(campaign=step.campaign_id, in_use=True)
            self.fields["hospital"].queryset = in_use  # type: ignore[attr-defined]
        scheme = present_protocol(step.campaign).scheme
        takes_a_report = any(each in HOSPITAL_REPORTS for each in offered)
        self.eyes = [ExaminedEyeForm(data, eye, scheme) for eye in BOTH_EYES if takes_a_report]

    def is_valid(self) -> bool:
        return super().is_valid() and all(each.is_valid() for each in self.eyes)

    def entry(self) -> Entry:
        given = self.cleaned_data
        what = Happening(given["what"])
        eyes = {each.eye.value: examined for each in self.eyes if (examined := each.examined())}
        return Entry(
            what=what,
            on=given["on"],
            note=given["note"],
            day=given.get(DAY_FIELDS.get(what, "")),
            chosen_kind=given["chosen_kind"],
            seen_early=given.get("seen_early", False),
            facility=given.get("hospital"),
            eyes=eyes if what in HOSPITAL_REPORTS else {},
        )


class CorrectionForm(FactForm):
    """Starts from a fact as it was recorded, and asks why it is being changed."""

    why = forms.CharField(label=_("Why it is being changed"), max_length=500, widget=forms.TextInput({"dir": "auto"}))

    def __init__(self, step: NextStep, fact: Fact, data: QueryDict | None = None) -> None:
        what = Happening(fact.what)
        super().__init__(step, HOSPITAL_REPORTS if what in HOSPITAL_REPORTS else [what], data)
        as_recorded: dict[str, Any] = {
            "what": what,
            "on": timezone.localdate(fact.at),
            "note": fact.note,
            "chosen_kind": fact.chosen_kind,
        }
        if what in DAY_FIELDS:
            as_recorded[DAY_FIELDS[what]] = fact.day
        for name, value in as_recorded.items():
            self.fields[name].initial = value
        earlier = {each.eye: each.examined() for each in fact.eyes.all()}
        for form in self.eyes:
            if form.eye in earlier:
                form.start_from(earlier[form.eye])


class AssignForm(stale.VersionedForm, forms.Form):
    """Moves a step to another owner, or a referral to another facility."""

    def __init__(self, step: NextStep, data: QueryDict | None = None) -> None:
        super().__init__(data, initial=_state_of(step) | {"owner": step.owner}, label_suffix="")
        if step.is_referral:
            facilities = Facility.objects.filter(Q(in_use=True) | Q(id=step.facility_id), campaign=step.campaign_id)
            required = step.facility_id is not None
            self.fields["facility"] = forms.ModelChoiceField(facilities, label=_("Facility"), required=required)
        owners = staff_of(step.campaign_id, Ability.follow_up)
        if step.kind == Kind.RETAKE:
            owners |= staff_of(step.campaign_id, Ability.capture)
        self.fields["owner"] = forms.ModelChoiceField(owners, label=_("Owner"))

    def entry(self) -> Entry:
        return Entry(Happening.ASSIGNED, facility=self.cleaned_data.get("facility"), owner=self.cleaned_data["owner"])
