"""The forms of a campaign's Report and Planner tabs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.models import Campaign
from okulo.reporting import dhis2
from okulo.reporting.forecast import Means
from okulo.reporting.measures import MEASURES
from okulo.reporting.periods import Period
from okulo.reporting.planner import Given
from okulo.reporting.programme_report import breakdown_labels, group_labels
from okulo.reporting.tallies import Selection
from okulo_dashboard import stale
from okulo_dashboard.http import DateInput

EARLIEST = date(1990, 1, 1)
LATEST = date(2099, 12, 31)
# In an address, an empty clinic means any.
NO_CLINIC = "none"


def usual_periods() -> dict[str, Period]:
    today = timezone.localdate()
    return {
        _("Last 12 months"): Period.year_to(today),
        _("This month"): Period.of_months(1, today),
        _("Last month"): Period.of_months(1, today, back=1),
        _("This quarter"): Period.of_months(3, today),
        _("Last quarter"): Period.of_months(3, today, back=1),
        _("This year"): Period.of_months(12, today),
        _("Last year"): Period.of_months(12, today, back=1),
    }


class SelectionForm(forms.Form):
    """Chooses a report's period and people, from an address. Without dates, it is the last twelve months."""

    first = forms.DateField(label=gettext_lazy("From"), widget=DateInput())
    last = forms.DateField(label=gettext_lazy("To"), widget=DateInput())

    def __init__(self, campaign: Campaign, query: QueryDict) -> None:
        usual = Period.year_to(timezone.localdate())
        dates = {"first": query.get("first") or usual.first, "last": query.get("last") or usual.last}
        super().__init__(query.dict() | dates, label_suffix="")
        for by, labels in group_labels(campaign).items():
            choices = [("", _("All")), *((address_of(key), label) for key, label in labels.items())]
            self.fields[by] = forms.ChoiceField(label=breakdown_labels()[by], choices=choices, required=False)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        for name in ("first", "last"):
            if name in given and not EARLIEST <= given[name] <= LATEST:
                self.add_error(name, _("Check the year."))
        if "first" in given and "last" in given and given["last"] < given["first"]:
            self.add_error("last", _("The end can't be before the start."))
        return given

    def selection(self) -> Selection:
        given = self.cleaned_data
        return Selection(
            Period(given["first"], given["last"]),
            clinic="" if given["clinic"] == NO_CLINIC else given["clinic"] or None,
            sex=int(given["sex"]) if given["sex"] else None,
            age=int(given["age"]) if given["age"] else None,
        )


def address_of(key: str | int) -> str:
    """Writes a group's key as `SelectionForm` reads it."""
    return str(key) or NO_CLINIC


class PlannerForm(forms.Form):
    """Takes what the programme will have to work with next year."""

    hours = forms.FloatField(
        label=gettext_lazy("Grader hours a week"), min_value=0.1, max_value=100_000, required=False
    )
    places = forms.FloatField(
        label=gettext_lazy("Hospital places a week"), min_value=0.1, max_value=100_000, required=False
    )
    minutes = forms.FloatField(label=gettext_lazy("Minutes a read"), min_value=0.05, max_value=120, required=False)
    uptake = forms.FloatField(label=gettext_lazy("Uptake, in %"), min_value=1, max_value=100, required=False)
    newcomers = forms.IntegerField(
        label=gettext_lazy("People who will join the register"), min_value=0, max_value=10**8, required=False
    )

    def given(self) -> Given:
        """Gives what was validly typed."""
        typed = self.cleaned_data
        seconds = typed["minutes"] * 60 if typed.get("minutes") else None
        uptake = typed["uptake"] / 100 if typed.get("uptake") else None
        return Given(Means(seconds, typed.get("hours"), typed.get("places")), uptake, typed.get("newcomers") or 0)


class Dhis2Form(stale.VersionedForm, forms.Form):
    """Takes the ids that the programme's DHIS2 has for its data set, its units, and the counts that it collects."""

    def __init__(self, campaign: Campaign, data: Mapping[str, Any] | None) -> None:
        super().__init__(data, label_suffix="")
        self.units = {
            dhis2.DATA_SET: _("Data set, if any"),
            dhis2.OWN_UNIT: _("The programme's organisation unit"),
            **{dhis2.unit_key(site.id): site.name for site in campaign.site_set.all()},
        }
        for key, label in self.units.items():
            self.fields[key] = _id_field(label, dhis2.UID, required=key == dhis2.OWN_UNIT)
        self.elements = {
            dhis2.element_key(name, part): f"{measure.label}: {label}"
            for name, measure in MEASURES.items()
            for part, label in zip(dhis2.PARTS, (_("Numerator"), _("Denominator")), strict=True)
        }
        for key, label in self.elements.items():
            self.fields[key] = _id_field(label, rf"{dhis2.UID}(\.{dhis2.UID})?")
        self.initial = dict.fromkeys(self.fields, "") | dhis2.ids_of(campaign)

    def sections(self) -> Iterator[list[forms.BoundField]]:
        for keys in (self.units, self.elements):
            yield [self[key] for key in keys]

    def clean(self) -> dict[str, Any]:
        given = {key: self.cleaned_data[key] for key in self.elements if self.cleaned_data.get(key)}
        uses = Counter(given.values())
        for key, element in given.items():
            if uses[element] > 1:
                self.add_error(key, _("Two counts can't have the same id."))
        if not given and not self.errors:
            self.add_error(None, _("Give the id of at least one data element."))
        return self.cleaned_data


def _id_field(label: str, pattern: str, *, required: bool = False) -> forms.RegexField:
    return forms.RegexField(
        rf"\A{pattern}\Z",
        label=label,
        required=required,
        strip=True,
        error_messages={"invalid": _("A DHIS2 id has 11 letters and digits, and starts with a letter.")},
        widget=forms.TextInput({"dir": "ltr", "autocapitalize": "off", "spellcheck": "false"}),
    )
