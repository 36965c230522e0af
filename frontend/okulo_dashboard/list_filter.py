"""The form that narrows every list of people."""

from django import forms
from django.db.models import Model
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import ROLES, Ability, campaigns_for
from okulo.campaigns.models import Facility, Site
from okulo.common.errors import Refusal, RefusedError
from okulo.recall.filters import ListFilter
from okulo_dashboard.http import DateInput, SignedInRequest

OWNING_ROLES = (*ROLES[Ability.follow_up], *ROLES[Ability.capture])


class PlaceField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """Offers sites or facilities, each with its campaign where they are of several."""

    names_campaigns = False

    def label_from_instance(self, obj: Model) -> str:
        return f"{obj} · {obj.campaign}" if self.names_campaigns and isinstance(obj, Site | Facility) else str(obj)


class FilterForm(forms.Form):
    """Reads a list's filter from its address."""

    clinic = PlaceField(None, label=_("Clinic"), required=False, empty_label=_("All"))
    hospital = PlaceField(None, label=_("Hospital"), required=False, empty_label=_("All"))
    owner = PlaceField(None, label=_("Owner"), required=False, empty_label=_("All"))
    since = forms.DateField(label=_("Due from"), required=False, widget=DateInput())
    until = forms.DateField(label=_("To"), required=False, widget=DateInput())

    def __init__(self, request: SignedInRequest) -> None:
        user = request.user
        given = request.GET.dict() | ({"owner": user.id} if "mine" in request.GET else {})
        super().__init__(given, label_suffix="")
        campaigns = set(user.memberships.values_list("campaign", flat=True))
        followed = list(campaigns_for(user, Ability.follow_up).values_list("id", flat=True))
        owners = User.objects.filter(memberships__campaign__in=followed, memberships__role__in=OWNING_ROLES)
        offered = {
            "clinic": Site.objects.filter(campaign__in=campaigns).select_related("campaign"),
            "hospital": Facility.objects.filter(campaign__in=followed).select_related("campaign"),
            "owner": owners.distinct().order_by("username"),
        }
        for name, field in self.fields.items():
            if isinstance(field, PlaceField):
                field.queryset = offered[name]
                field.names_campaigns = len(campaigns) > 1
        if not followed:
            del self.fields["hospital"], self.fields["owner"]
        self.acts_on_the_list = "copy" in request.GET or "write" in request.GET

    def clean(self) -> None:
        since = self.cleaned_data.get("since")
        until = self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("That is before the first date."))

    @property
    def narrowed(self) -> ListFilter:
        """The filter. On screen, a part that can't be read is left out and marked. Nothing more is done with it."""
        if not self.is_valid() and self.acts_on_the_list:
            raise RefusedError(Refusal.invalid, str(_("Correct the filter first.")))
        return ListFilter(**self.cleaned_data)

    @property
    def in_words(self) -> list[tuple[object, object]]:
        """The label and value of each part that is in use."""
        self.is_valid()
        return [(self.fields[name].label, value) for name, value in self.cleaned_data.items() if value]
