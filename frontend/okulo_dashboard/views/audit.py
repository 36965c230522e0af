from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from okulo.audit.log import STRANGER
from okulo.audit.models import Action, Event
from okulo.campaigns.access import Ability, require_anywhere
from okulo.campaigns.models import Membership
from okulo_dashboard.http import SignedInRequest, page_of


class FilterForm(forms.Form):
    action = forms.ChoiceField(choices=[("", "Any"), *Action.choices], required=False)
    actor = forms.CharField(label="Who", required=False)
    subject = forms.CharField(label="About", required=False)


def events(request: SignedInRequest) -> HttpResponse:
    campaigns = {campaign.id: campaign for campaign in require_anywhere(request.user, Ability.administer)}
    staff = Membership.objects.filter(campaign__in=campaigns).values("user__username")
    # Sign-ins belong to no campaign, so an administrator sees those of their own staff.
    about_staff = Q(campaign_id=None) & (Q(actor__in=staff) | Q(actor=STRANGER) | Q(subject__in=staff))
    visible = Event.objects.filter(Q(campaign_id__in=campaigns) | about_staff)
    form = FilterForm(request.GET, label_suffix="")
    if form.is_valid():
        visible = visible.filter(**{name: value for name, value in form.cleaned_data.items() if value})
    page = page_of(request, visible.order_by("-number"))
    rows = [(event, event.campaign_id and campaigns[event.campaign_id]) for event in page]
    return render(request, "dashboard/audit.html", {"page": page, "rows": rows, "form": form})
