from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from okulo.accounts.users import password_link
from okulo.campaigns import devices, members
from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.campaigns.models import Campaign, Device, Membership, ReferralTable, Role
from okulo.reporting import overview
from okulo_dashboard.http import SignedInRequest


class CampaignForm(forms.Form):
    name = forms.CharField(max_length=120)
    referral_table = forms.ChoiceField(choices=ReferralTable.choices)


class MemberForm(forms.Form):
    username = UsernameField(max_length=150, validators=[UnicodeUsernameValidator()])
    role = forms.ChoiceField(choices=Role.choices)


def _administered(request: SignedInRequest) -> QuerySet[Campaign]:
    return campaigns_for(request.user, Ability.administer)


def listing(request: SignedInRequest) -> HttpResponse:
    if not request.user.can_create_campaigns:
        require_anywhere(request.user, Ability.administer)
    form = CampaignForm(request.POST or None, label_suffix="")
    if form.is_valid():
        return redirect("campaign", members.create_campaign(request.user, **form.cleaned_data).id)
    campaigns = [(campaign, overview.totals(campaign)) for campaign in _administered(request)]
    return render(request, "dashboard/campaigns.html", {"campaigns": campaigns, "form": form})


def detail(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    campaign = get_object_or_404(_administered(request), id=campaign_id)
    form = MemberForm(request.POST or None, label_suffix="")
    if form.is_valid():
        user = members.add_member(request.user, campaign, **form.cleaned_data)
        if not user.has_usable_password():
            link = request.build_absolute_uri(password_link(user))
            return _show_once(request, campaign, f"Give {user} this link, to set a password within three days.", link)
        messages.success(request, f"{user} was added.")
        return redirect("campaign", campaign.id)
    context = {
        "campaign": campaign,
        "form": form,
        "totals": overview.totals(campaign),
        "findings": overview.findings(campaign),
        "memberships": campaign.memberships.select_related("user").order_by("role", "user__username"),
        "devices": campaign.devices.select_related("user").order_by("-created_at"),
    }
    return render(request, "dashboard/campaign.html", context)


@require_POST
def remove_member(request: SignedInRequest, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(Membership, id=membership_id, campaign__in=_administered(request))
    members.remove_member(request.user, membership)
    return redirect("campaign", membership.campaign_id)


@require_POST
def issue_token(request: SignedInRequest, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(Membership, id=membership_id, campaign__in=_administered(request))
    _, token = devices.enrol(request.user, membership.user, membership.campaign, "Upload token")
    return _show_once(request, membership.campaign, f"This token lets “okulo upload” send as {membership.user}.", token)


@require_POST
def revoke_device(request: SignedInRequest, device_id: UUID) -> HttpResponse:
    device = get_object_or_404(Device, id=device_id, campaign__in=_administered(request))
    devices.revoke(request.user, device)
    messages.success(request, f"{device.name} can no longer send or read anything.")
    return redirect("campaign", device.campaign_id)


def _show_once(request: SignedInRequest, campaign: Campaign, explanation: str, secret: str) -> HttpResponse:
    context = {"campaign": campaign, "explanation": explanation, "secret": secret}
    return render(request, "dashboard/secret.html", context)
