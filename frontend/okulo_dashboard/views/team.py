"""A campaign's Team tab: its members and their roles, invitations, phones and tokens."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any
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
from okulo.campaigns import devices, members, staff_tokens
from okulo.campaigns.access import Ability, campaigns_for, may
from okulo.campaigns.configuration import has_able_owner
from okulo.campaigns.models import Campaign, Device, Facility, Membership, Role, Scope, StaffToken
from okulo.common.errors import Refusal, RefusedError
from okulo_dashboard import stale
from okulo_dashboard.http import SignedInRequest, administered, qr_code


class MemberForm(forms.Form):
    username = UsernameField(label=gettext_lazy("Username"), max_length=150, validators=[UnicodeUsernameValidator()])
    role = forms.ChoiceField(label=gettext_lazy("Role"), choices=Role.choices)

    def __init__(self, campaign: Campaign, data: Any = None) -> None:  # noqa: ANN401
        super().__init__(data, label_suffix="")
        facilities = Facility.objects.filter(campaign=campaign, in_use=True)
        self.fields["facility"] = forms.ModelChoiceField(facilities, label=_("Facility"), required=False)


class TokenForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("The program that will use it"), max_length=80)
    scopes = forms.MultipleChoiceField(
        label=gettext_lazy("What it may do"), choices=Scope.choices, widget=forms.CheckboxSelectMultiple
    )


@dataclass(frozen=True)
class Member:
    """One row of the team's table: a user, with all their roles in the campaign."""

    user: User
    memberships: list[Membership]

    @property
    def version(self) -> str:
        return stale.version_of(_account_state(self.user))

    @property
    def as_field_worker(self) -> Membership | None:
        return next((each for each in self.memberships if each.role == Role.FIELD_WORKER), None)

    @property
    def awaits_password(self) -> bool:
        """A field worker needs no password, only a phone."""
        return not self.user.has_usable_password() and self.memberships != [self.as_field_worker]

    @property
    def may_have_staff_token(self) -> bool:
        return any(each.role in staff_tokens.ROLES_WITH_SCOPES for each in self.memberships)


def team(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows the team, and gives someone a role in it."""
    campaign = administered(request, campaign_id)
    form = MemberForm(campaign, request.POST or None)
    if not form.is_valid():
        return _render(request, campaign, form)
    try:
        with stale.held(request, campaign):
            return _add(request, campaign, **form.cleaned_data)
    except RefusedError as error:
        if error.refusal != Refusal.invalid:
            raise
        form.add_error(None, str(error))
        return _render(request, campaign, form, error.status)


def _add(
    request: SignedInRequest, campaign: Campaign, username: str, role: str, facility: Facility | None
) -> HttpResponse:
    if outsider := members.outsider_named(campaign, username):
        offer = members.invite(request.user, campaign, outsider, role, facility)
        explanation = _(
            "Nobody was added, because someone outside this campaign has the username %(user)s. For a new colleague,"
            " choose another username. If the account is your colleague's own, give them this link to accept within"
            " three days."
        )
        link = request.build_absolute_uri(reverse("invitation", args=[offer.id]))
        return _show_once(request, campaign, explanation % {"user": outsider}, link)
    held = campaign.memberships.filter(user__username__iexact=username, role=role).first()
    if (
        held
        and held.facility == (facility if role == Role.HOSPITAL_STAFF else None)
        and held.user.has_usable_password()
    ):
        message = _("%(user)s already has that role. For a new colleague, choose another username.")
        raise RefusedError(Refusal.invalid, message % {"user": held.user})
    user = members.add_member(request.user, campaign, username, role, facility)
    if not user.has_usable_password() and role != Role.FIELD_WORKER:
        return _password_link(request, campaign, user)
    messages.success(request, _("%(user)s now has this role: %(role)s.") % {"user": user, "role": Role(role).label})
    return redirect("team", campaign.id)


def _render(request: SignedInRequest, campaign: Campaign, form: MemberForm, status: int = 200) -> HttpResponse:
    memberships = campaign.memberships.select_related("user", "facility").order_by("user__username", "role")
    context = {
        "campaign": campaign,
        "form": form,
        "members": [Member(user, list(held)) for user, held in groupby(memberships, lambda each: each.user)],
        "has_able_owner": has_able_owner(campaign),
        "may_appoint_self": members.is_sole_administrator(request.user, campaign)
        and not may(request.user, Ability.adjudicate, campaign.id),
        "devices": campaign.devices.select_related("user", "claimed_by").order_by("-created_at"),
        "tokens": campaign.staff_tokens.select_related("user", "issued_by").order_by("-created_at"),
    }
    return render(request, "dashboard/team.html", context, status=status)


def _account_state(user: User) -> dict[str, object]:
    return {"active": user.is_active, "password": user.password}


def invitation(request: SignedInRequest, invitation_id: UUID) -> HttpResponse:
    """Shows an invitation to the account that it is for, and accepts it."""
    offer = get_object_or_404(request.user.invitations, devices.still_good(), id=invitation_id)
    if request.method == "POST":
        members.accept(request.user, offer)
        return redirect("home")
    return render(request, "dashboard/invitation.html", {"invitation": offer})


def _administered_membership(request: SignedInRequest, membership_id: int) -> Membership:
    campaigns = campaigns_for(request.user, Ability.administer)
    return get_object_or_404(Membership, id=membership_id, campaign__in=campaigns)


@require_POST
def change_member(request: SignedInRequest, membership_id: int) -> HttpResponse:
    """Carries out one of the buttons in a member's row."""
    member = _administered_membership(request, membership_id)
    with stale.held(request, member.user) as user:
        # An enrolment code or a token overwrites nothing.
        overwrites = request.POST.get("action") not in {"enrol", "token"}
        if not (overwrites and stale.changed_since(request.POST.get("version"), _account_state(user))):
            return _change_member(request, member)
    messages.error(request, stale.MESSAGE)
    return _render(request, member.campaign, MemberForm(member.campaign), stale.STATUS)


def _change_member(request: SignedInRequest, member: Membership) -> HttpResponse:
    administrator = request.user
    action = request.POST.get("action")
    match action:
        case "enrol":
            # In the fragment, which a browser never sends, so the code reaches no proxy's log.
            code = devices.make_enrolment_code(administrator, member)
            link = f"{request.build_absolute_uri(reverse('capture'))}#enrol={code}"
            explanation = _("Scan this with the phone of %(user)s, or send the link. It works once, within three days.")
            return _show_once(
                request, member.campaign, explanation % {"user": member.user}, link, scannable=True, code=code
            )
        case "token":
            _device, token = devices.enrol(administrator, member.user, member.campaign, "Upload token")
            explanation = _("This token lets “okulo upload” send as %(user)s.") % {"user": member.user}
            return _show_once(request, member.campaign, explanation, token)
        case "reset":
            return _password_link(request, member.campaign, members.reset_account(administrator, member))
        case "disable" | "enable":
            members.set_active(administrator, member, active=action == "enable")
        case "remove":
            members.remove_member(administrator, member)
            names = {"user": member.user, "role": member.get_role_display()}
            messages.success(request, _("%(user)s no longer has this role: %(role)s.") % names)
        case _:
            raise RefusedError(Refusal.invalid)
    return redirect("team", member.campaign_id)


def issue_token(request: SignedInRequest, membership_id: int) -> HttpResponse:
    """Asks what a member's new staff token may do, and shows it once."""
    member = _administered_membership(request, membership_id)
    form = TokenForm(request.POST or None, label_suffix="")
    allowed = staff_tokens.scopes_open_to(member.user, member.campaign_id)
    form.fields["scopes"].widget.choices = [(scope, scope.label) for scope in Scope if scope in allowed]
    if form.is_valid():
        _token, secret = staff_tokens.issue_token(request.user, member.campaign, member.user, **form.cleaned_data)
        explanation = _("This token lets a program act as %(user)s. Keep it as you would a password.")
        return _show_once(request, member.campaign, explanation % {"user": member.user}, secret)
    return render(request, "dashboard/staff_token.html", {"membership": member, "form": form})


@require_POST
def revoke_token(request: SignedInRequest, token_id: UUID) -> HttpResponse:
    """Ends a staff token, from the Team tab or from its member's own account page."""
    token = get_object_or_404(StaffToken, id=token_id)
    staff_tokens.revoke_token(request.user, token)
    messages.success(request, _("%(device)s can no longer send or read anything.") % {"device": token.name})
    if may(request.user, Ability.administer, token.campaign_id):
        return redirect("team", token.campaign_id)
    return redirect("security")


@require_POST
def revoke_device(request: SignedInRequest, device_id: UUID) -> HttpResponse:
    """Ends the token of a phone or an upload script."""
    device = get_object_or_404(Device, id=device_id, campaign__in=campaigns_for(request.user, Ability.administer))
    devices.revoke(request.user, device)
    messages.success(request, _("%(device)s can no longer send or read anything.") % {"device": device.name})
    return redirect("team", device.campaign_id)


def _password_link(request: SignedInRequest, campaign: Campaign, user: User) -> HttpResponse:
    explanation = _("Give %(user)s this link, to set a password within three days.") % {"user": user}
    return _show_once(request, campaign, explanation, request.build_absolute_uri(password_link(user)))


def _show_once(
    request: SignedInRequest,
    campaign: Campaign,
    explanation: str,
    secret: str,
    *,
    scannable: bool = False,
    code: str = "",
) -> HttpResponse:
    context = {
        "campaign": campaign,
        "explanation": explanation,
        "secret": secret,
        "code": code,
        "qr": qr_code(secret) if scannable else None,
    }
    return render(request, "dashboard/secret.html", context)
