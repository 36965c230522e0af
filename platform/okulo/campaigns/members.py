"""Staffing a campaign: giving and taking roles, and disabling or resetting its members' accounts."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts import users
from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.campaigns.access import ROLES, Ability, campaigns_for, require, staff_of
from okulo.campaigns.devices import CODE_LIFETIME, still_good
from okulo.campaigns.models import Campaign, Facility, Invitation, Membership, Role
from okulo.campaigns.staff_tokens import revoke_tokens_beyond_roles
from okulo.common.errors import Refusal, RefusedError


def outsider_named(campaign: Campaign, username: str) -> User | None:
    """Finds the account with this name, if only an invitation can bring it into the campaign.

    Every account needs one but a member's, and a former member's who works nowhere else.
    """
    user = User.objects.filter(username__iexact=username).first()
    if user is None or campaign.memberships.filter(user=user).exists():
        return None
    if user.memberships.exists():
        return user
    removals = Event.objects.filter(action=Action.MEMBER_REMOVED, subject=user.username)
    return None if campaign.id in removals.values_list("campaign_id", flat=True) else user


@transaction.atomic
def add_member(
    administrator: User, campaign: Campaign, username: str, role: str, facility: Facility | None = None
) -> User:
    """Gives a role to a new account, or to one that is no outsider's. Hospital staff need their facility."""
    require(administrator, Ability.administer, campaign.id)
    facility = _facility_of_role(campaign, role, facility)
    if outsider_named(campaign, username):
        raise RefusedError(Refusal.conflict, _("Someone outside this campaign has that username."))
    user = User.objects.filter(username__iexact=username).first()
    if user is None:
        user = users.create_user(administrator, username, campaign.id)
    # Otherwise whoever holds that account's unused link would gain this campaign too.
    if not user.has_usable_password() and not _answers_to(user, administrator):
        raise RefusedError(Refusal.conflict, _("That person was invited elsewhere, and must set a password first."))
    remark = ""
    if user == administrator and role in ROLES[Ability.grade]:
        if not is_sole_administrator(administrator, campaign):
            raise RefusedError(Refusal.forbidden, _("Only another administrator can give you the right to grade."))
        remark = ", self-appointed as the only administrator"
    _give_role(administrator, campaign, user, role, facility, remark=remark)
    return user


def is_sole_administrator(administrator: User, campaign: Campaign) -> bool:
    """Says whether the campaign has no other administrator who is able to sign in."""
    others = staff_of(campaign.id, Ability.administer).exclude(id=administrator.id)
    return not any(other.has_usable_password() for other in others)


@transaction.atomic
def invite(
    administrator: User, campaign: Campaign, user: User, role: str, facility: Facility | None = None
) -> Invitation:
    """Offers a role to an outsider's account. It takes both the link and that account to accept."""
    require(administrator, Ability.administer, campaign.id)
    facility = _facility_of_role(campaign, role, facility)
    Invitation.objects.exclude(still_good()).delete()
    campaign.invitations.filter(user=user).delete()
    invitation = campaign.invitations.create(
        user=user, role=role, facility=facility, invited_by=administrator, expires_at=timezone.now() + CODE_LIFETIME
    )
    log.record(Action.MEMBER_INVITED, administrator, campaign.id, user, _describe(role, facility))
    return invitation


@transaction.atomic
def accept(user: User, invitation: Invitation) -> None:
    """Takes up an invitation, once, provided that whoever made it still administers the campaign."""
    require(invitation.invited_by, Ability.administer, invitation.campaign_id)
    spent, _counts = user.invitations.filter(still_good(), id=invitation.id).delete()
    if not spent:
        raise RefusedError(Refusal.stale, _("This link was used already or has expired. Ask for a new one."))
    _give_role(user, invitation.campaign, user, invitation.role, invitation.facility)


def _facility_of_role(campaign: Campaign, role: str, facility: Facility | None) -> Facility | None:
    """Checks the facility of hospital staff. No other role has one."""
    if role != Role.HOSPITAL_STAFF:
        return None
    if facility is None or facility.campaign_id != campaign.id or not facility.in_use:
        raise RefusedError(Refusal.invalid, _("Choose the facility whose referrals this person receives."))
    return facility


def _give_role(
    actor: User, campaign: Campaign, user: User, role: str, facility: Facility | None, *, remark: str = ""
) -> None:
    """Adds a membership, or moves a member of hospital staff to another facility."""
    if campaign.memberships.filter(user=user, role=role, facility=facility).exists():
        return
    membership, _created = campaign.memberships.update_or_create(user=user, role=role, defaults={"facility": facility})
    # An earlier version left a removed worker's tokens unrevoked, and those must not come back to life.
    _revoke_devices(membership)
    log.record(Action.MEMBER_ADDED, actor, campaign.id, user, _describe(role, facility) + remark)


def _describe(role: str, facility: Facility | None) -> str:
    return f"{role} at {facility}" if facility else str(role)


def _revoke_devices(membership: Membership) -> None:
    if membership.role == Role.FIELD_WORKER:
        membership.user.devices.filter(campaign=membership.campaign_id).revoke()


@transaction.atomic
def remove_member(administrator: User, membership: Membership) -> None:
    """Takes one role away, and ends the tokens that relied on it."""
    require(administrator, Ability.administer, membership.campaign_id)
    if membership.user == administrator and membership.role == Role.ADMINISTRATOR:
        raise RefusedError(Refusal.conflict, _("Ask another administrator to remove you, so the campaign keeps one."))
    membership.delete()
    _revoke_devices(membership)
    revoke_tokens_beyond_roles(membership.user, membership.campaign_id)
    log.record(Action.MEMBER_REMOVED, administrator, membership.campaign_id, membership.user, membership.role)


@transaction.atomic
def set_active(administrator: User, membership: Membership, *, active: bool) -> None:
    """Disables or enables an account. Disabling suspends its phones, which may hold work, and ends its staff tokens."""
    user = _managed_user(administrator, membership)
    User.objects.filter(id=user.id).update(is_active=active)
    if not active:
        user.staff_tokens.all().revoke()
    log.record(Action.USER_ENABLED if active else Action.USER_DISABLED, administrator, membership.campaign_id, user)


@transaction.atomic
def reset_account(administrator: User, membership: Membership) -> User:
    """Ends every way into a member's account, so that they can be given a new link."""
    return users.reset(administrator, _managed_user(administrator, membership), membership.campaign_id)


def _managed_user(administrator: User, membership: Membership) -> User:
    require(administrator, Ability.administer, membership.campaign_id)
    if membership.user == administrator or not _answers_to(membership.user, administrator):
        message = _("This account is yours, or has rights beyond your campaigns. Ask whoever runs the server.")
        raise RefusedError(Refusal.forbidden, message)
    return membership.user


def _answers_to(user: User, administrator: User) -> bool:
    """Says whether all of a user's rights lie within those of an administrator."""
    elsewhere = user.memberships.exclude(campaign__in=campaigns_for(administrator, Ability.administer))
    return not elsewhere.exists() and user.can_create_campaigns <= administrator.can_create_campaigns
