"""The form for a person's details, as it is used to add them, correct them, or settle their row of a roster."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.models import Campaign
from okulo.people.birth_dates import OLDEST_AGE
from okulo.people.details import DAYS, LABELS, as_text, choices_for, new_problems
from okulo.people.identity import Identity
from okulo.people.phones import split_phones
from okulo_dashboard import stale
from okulo_dashboard.http import DateInput


def _text(direction: str, kind: str = "text", **options: Any) -> forms.CharField:  # noqa: ANN401
    return forms.CharField(required=False, widget=forms.TextInput({"dir": direction, "type": kind}), **options)


class DetailsForm(stale.VersionedForm, forms.Form):
    """Shows an identity, and once it is valid, gives the corrected one as `identity`."""

    name = forms.CharField(max_length=500, widget=forms.TextInput({"dir": "auto"}))
    reference = _text("auto", max_length=500)
    date_of_birth = forms.DateField(required=False, widget=DateInput())
    year_of_birth = forms.IntegerField(
        required=False, min_value=1, label=gettext_lazy("Or their age, or year of birth")
    )
    sex = forms.ChoiceField(required=False)
    village = _text("auto", max_length=200)
    phone = _text("ltr", "tel", max_length=40)
    other_phones = _text("ltr", max_length=250, label=gettext_lazy("Other phones, with commas between them"))
    email = _text("ltr", "email", max_length=254)
    messages = forms.ChoiceField(required=False)
    language = forms.ChoiceField(required=False)
    home_clinic = forms.ChoiceField(required=False)
    diabetes = forms.ChoiceField(required=False)
    diabetes_since = forms.IntegerField(required=False)
    last_screened_on = forms.DateField(required=False, widget=DateInput())
    forget = forms.BooleanField(required=False, label=gettext_lazy("Forget the details that couldn't be used"))

    def __init__(self, campaign: Campaign, saved: Identity, data: QueryDict | None = None) -> None:
        self.campaign = campaign
        self.saved = saved
        self.identity: dict[str, Any] = {}
        self.details = [name for name in self.base_fields if name in LABELS]
        initial = {name: as_text(saved[name]) if saved.get(name) else None for name in self.details}
        super().__init__(data, initial=initial, label_suffix="")
        for name in self.details:
            field = self.fields[name]
            field.label = field.label or LABELS[name]
            if isinstance(field, forms.ChoiceField):
                field.choices = [("", "—"), *choices_for(name, campaign)]
        for name, text in saved.get("unchecked", {}).items():
            if name in self.fields:
                self.fields[name].help_text = format_html(
                    "{} <bdi>{}</bdi>", _("This came in, and couldn't be used:"), text
                )
        if "unchecked" not in saved:
            del self.fields["forget"]

    def clean(self) -> None:
        given = {name: value for name in self.details if (value := self.cleaned_data.get(name))}
        for name in given.keys() & DAYS:
            given[name] = given[name].isoformat()
        if "other_phones" in given:
            given["other_phones"] = split_phones(given["other_phones"])
        if given.get("year_of_birth", OLDEST_AGE + 1) <= OLDEST_AGE:
            given["year_of_birth"] = timezone.localdate().year - given["year_of_birth"]
        if "date_of_birth" in given:
            given.pop("year_of_birth", None)
        for name, problem in new_problems(self.campaign, self.saved, given).items():
            self.add_error(name, problem)
        self.identity = self._beside_the_form(given) | given

    def _beside_the_form(self, given: Identity) -> dict[str, Any]:
        """Keeps what has no field. What couldn't be used is kept until its field is changed."""
        kept = {name: value for name, value in self.saved.items() if name not in {*self.details, "unchecked"}}
        unchecked = self.saved.get("unchecked", {})
        left = {name: text for name, text in unchecked.items() if given.get(name) == self.saved.get(name)}
        return kept | {"unchecked": left} if left and not self.cleaned_data.get("forget") else kept
