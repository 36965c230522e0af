"""The form that plans a screening day, or changes one."""

from typing import Any

from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import ROLES, Ability, campaigns_for
from okulo.campaigns.models import Site
from okulo.recall.days import TOLD_DETAILS, DayPlan
from okulo.screening.models import MOST_PLACES, ScreeningDay
from okulo_dashboard import stale
from okulo_dashboard.http import DateInput
from okulo_dashboard.list_filter import PlaceField


def _time_field(label: Any) -> forms.TimeField:  # noqa: ANN401
    return forms.TimeField(label=label, required=False, widget=forms.TimeInput({"type": "time"}, format="%H:%M"))


class DayForm(forms.Form):
    """Asks for a day's details. `like` is the day to start from."""

    site = PlaceField(None, label=_("Clinic"))
    date = forms.DateField(label=_("Date"), widget=DateInput())
    opens_at = _time_field(_("Opens"))
    closes_at = _time_field(_("Closes"))
    places = forms.IntegerField(label=_("Places"), min_value=1, max_value=MOST_PLACES)
    directions = forms.CharField(
        label=_("Address or directions, for invitations"),
        max_length=200,
        required=False,
        widget=forms.TextInput({"dir": "auto"}),
    )

    def __init__(self, user: User, data: QueryDict | None, like: ScreeningDay | None) -> None:
        initial = {name: getattr(like, name) for name in (*TOLD_DETAILS, "places")} if like else {}
        super().__init__(data, initial=initial, label_suffix="")
        campaigns = [like.campaign] if like else list(campaigns_for(user, Ability.follow_up))
        is_offered = Q(in_use=True) | Q(id=like.site_id if like else None)
        self.sites = Site.objects.filter(is_offered, campaign__in=campaigns).select_related("campaign")
        site: Any = self.fields["site"]
        site.queryset = self.sites
        site.names_campaigns = len(campaigns) > 1
        workers = User.objects.filter(
            is_active=True, memberships__campaign__in=campaigns, memberships__role__in=ROLES[Ability.capture]
        )
        self.fields["staff"] = forms.ModelMultipleChoiceField(
            workers.distinct().order_by("username"),
            label=_("Staff"),
            help_text=_("These field workers see the day's people."),
            initial=like.staff.all() if like else (),
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )

    def plan(self) -> DayPlan:
        return DayPlan(**self.cleaned_data)


class ChangeDayForm(stale.VersionedForm, DayForm):
    """The same, for a day that a colleague may be changing too."""
