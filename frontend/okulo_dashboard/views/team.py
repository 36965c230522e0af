from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.accounts.models import User
from okulo.accounts.users import password_link
from okulo.campaigns import devices, members
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Campaign, Device, Membership, Role
from okulo.common.errors import Refusal, RefusedError
from okulo_dashboard import stale
from okulo_dashboard.http import SignedInRequest, administered, qr_code


class MemberForm(forms.Form):
    username = UsernameField(label=gettext_lazy("Username"), max_length=150, validators=[UnicodeUsernameValidator()])
    role = forms.ChoiceField(label=gettext_lazy("Role"), choices=Role.choices)


def team(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    campaign = administered(request, campaign_id)
    form = MemberForm(request.POST or None, label_suffix="")
    if form.is_valid():
        with stale.held(request, campaign):
            return _add(request, campaign, **form.cleaned_data)
    return _render(request, campaign, form)


def _add(request: SignedInRequest, campaign: Campaign, username: str, role: str) -> HttpResponse:
    if outsider := members.outsider_named(campaign, username):
        offer = members.invite(request.user, campaign, outsider, role)
        explanation = _(
            "Nobody was added, because someone outside this campaign has the username %(user)s. For a new colleague,"
            " choose another username. If the account is your colleague's own, give them this link to accept within"
            " three days."
        )
        link = request.build_absolute_uri(reverse("invitation", args=[offer.id]))
        return _show_once(request, campaign, explanation % {"user": outsider}, link)
    user = members.add_member(request.user, campaign, username, role)
    if not user.has_usable_password() and role != Role.FIELD_WORKER:
        return _password_link(request, campaign, user)
    messages.success(request, _("%(user)s was added.") % {"user": user})
    return redirect("team", campaign.id)


def _render(request: SignedInRequest, campaign: Campaign, form: MemberForm, status: int = 200) -> HttpResponse:
    memberships = campaign.memberships.select_related("user").order_by("role", "user__username")
    context = {
        "campaign": campaign,
        "form": form,
        "memberships": [(each, stale.version_of(_account_state(each.user))) for each in memberships],
        "devices": campaign.devices.select_related("user", "claimed_by").order_by("-created_at"),
    }
    return render(request, "dashboard/team.html", context, status=status)


def _account_state(user: User) -> dict[str, object]:
    return {"active": user.is_active, "password": user.password}


def invitation(request: SignedInRequest, invitation_id: UUID) -> HttpResponse:
    offer = get_object_or_404(request.user.invitations, devices.still_good(), id=invitation_id)
    if request.method == "POST":
        members.accept(request.user, offer)
        return redirect("home")
    return render(request, "dashboard/invitation.html", {"invitation": offer})


@require_POST
def change_member(request: SignedInRequest, membership_id: int) -> HttpResponse:
    member = get_object_or_404(
        Membership, id=membership_id, campaign__in=campaigns_for(request.user, Ability.administer)
    )
    with stale.held(request, member.user) as user:
        # An enrolment code or a token overwrites nothing.
        overwrites = request.POST.get("action") not in {"enrol", "token"}
        if not (overwrites and stale.changed_since(request.POST.get("version"), _account_state(user))):
            return _change_member(request, member)
    messages.error(request, stale.MESSAGE)
    return _render(request, member.campaign, MemberForm(label_suffix=""), stale.STATUS)


def _change_member(request: SignedInRequest, member: Membership) -> HttpResponse:
    administrator = request.user
    match action := request.POST.get("action"):
        case "enrol":
            # In the fragment, which a browser never sends, so the code reaches no proxy's log.
            code = devices.make_enrolment_code(administrator, member)
            link = f"{request.build_absolute_uri(reverse('capture'))}#enrol={code}"
            explanation = _("Scan this with the phone of %(user)s, or send the link. It works once, within three days.")
            return _show_once(request, member.campaign, explanation % {"user": member.user}, link, scannable=True)
        case "token":
            token = devices.enrol(administrator, member.user, member.campaign, "Upload token")[1]
            explanation = _("This token lets “okulo upload” send as %(user)s.") % {"user": member.user}
            return _show_once(request, member.campaign, explanation, token)
        case "reset":
            return _password_link(request, member.campaign, members.reset_account(administrator, member))
        case "disable" | "enable":
            members.set_active(administrator, member, active=action == "enable")
        case "remove":
            members.remove_member(administrator, member)
        case _:
            raise RefusedError(Refusal.invalid)
    return redirect("team", member.campaign_id)


@require_POST
def revoke_device(request: SignedInRequest, device_id: UUID) -> HttpResponse:
    device = get_object_or_404(Device, id=device_id, campaign__in=campaigns_for(request.user, Ability.administer))
    devices.revoke(request.user, device)
    messages.success(request, _("%(device)s can no longer send or read anything.") % {"device": device.name})
    return redirect("team", device.campaign_id)


def _password_link(request: SignedInRequest, campaign: Campaign, user: User) -> HttpResponse:
    explanation = _("Give %(user)s this link, to set a password within three days.") % {"user": user}
    return _show_once(request, campaign, explanation, request.build_absolute_uri(password_link(user)))


def _show_once(
    request: SignedInRequest, campaign: Campaign, explanation: str, secret: str, *, scannable: bool = False
) -> HttpResponse:
    context = {"campaign": campaign, "explanation": explanation, "secret": secret, "qr": scannable and qr_code(secret)}
    return render(request, "dashboard/secret.html", context)
