"""Staffing a campaign."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts import users
from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.campaigns.access import Ability, campaigns_for, require
from okulo.campaigns.devices import CODE_LIFETIME, still_good
from okulo.campaigns.models import Campaign, Invitation, Membership, Role
from okulo.common.errors import Refusal, RefusedError


def outsider_named(campaign: Campaign, username: str) -> User | None:
    """Returns the account that has this name, if it has never worked in the campaign and so may be a namesake's."""
    user = User.objects.filter(username__iexact=username).first()
    if user is None or campaign.memberships.filter(user=user).exists():
        return None
    removals = Event.objects.filter(action=Action.MEMBER_REMOVED, subject=user.username)
    return None if campaign.id in removals.values_list("campaign_id", flat=True) else user


@transaction.atomic
def add_member(administrator: User, campaign: Campaign, username: str, role: str) -> User:
    """Gives a role to a new account, or to one that works or has worked in the campaign."""
    require(administrator, Ability.administer, campaign.id)
    if outsider_named(campaign, username):
        raise RefusedError(Refusal.conflict, _("Someone outside this campaign has that username."))
    user = User.objects.filter(username__iexact=username).first()
    if user is None:
        user = users.create_user(administrator, username, campaign.id)
    if user == administrator and role == Role.OPHTHALMOLOGIST:
        raise RefusedError(Refusal.forbidden, _("Only another administrator can give you the right to grade."))
    # Otherwise whoever holds that account's unused link would gain this campaign too.
    if not user.has_usable_password() and not _answers_to(user, administrator):
        raise RefusedError(Refusal.conflict, _("That person was invited elsewhere, and must set a password first."))
    _give_role(administrator, campaign, user, role)
    return user


@transaction.atomic
def invite(administrator: User, campaign: Campaign, user: User, role: str) -> Invitation:
    """Offers a role to an outsider's account. It takes both the link and that account to accept."""
    require(administrator, Ability.administer, campaign.id)
    Invitation.objects.exclude(still_good()).delete()
    campaign.invitations.filter(user=user).delete()
    expires_at = timezone.now() + CODE_LIFETIME
    invitation = campaign.invitations.create(user=user, role=role, invited_by=administrator, expires_at=expires_at)
    log.record(Action.MEMBER_INVITED, administrator, campaign.id, user, role)
    return invitation


@transaction.atomic
def accept(user: User, invitation: Invitation) -> None:
    """Takes up an invitation, once, provided that whoever made it still administers the campaign."""
    require(invitation.invited_by, Ability.administer, invitation.campaign_id)
    spent, _counts = user.invitations.filter(still_good(), id=invitation.id).delete()
    if not spent:
        raise RefusedError(Refusal.stale, _("This link was used already or has expired. Ask for a new one."))
    _give_role(user, invitation.campaign, user, invitation.role)


def _give_role(actor: User, campaign: Campaign, user: User, role: str) -> None:
    membership, created = Membership.objects.get_or_create(campaign=campaign, user=user, role=role)
    if created:
        # Removing a worker used to leave their tokens unrevoked, and those must not come back to life.
        _end_tokens(membership)
        log.record(Action.MEMBER_ADDED, actor, campaign.id, user, role)


def _end_tokens(membership: Membership) -> None:
    if membership.role == Role.FIELD_WORKER:
        tokens = membership.user.devices.filter(campaign=membership.campaign_id, revoked_at=None)
        tokens.update(revoked_at=timezone.now())


@transaction.atomic
def remove_member(administrator: User, membership: Membership) -> None:
    require(administrator, Ability.administer, membership.campaign_id)
    if membership.user == administrator and membership.role == Role.ADMINISTRATOR:
        raise RefusedError(Refusal.conflict, _("Ask another administrator to remove you, so the campaign keeps one."))
    membership.delete()
    _end_tokens(membership)
    log.record(Action.MEMBER_REMOVED, administrator, membership.campaign_id, membership.user, membership.role)


@transaction.atomic
def set_active(administrator: User, membership: Membership, *, active: bool) -> None:
    user = _managed(administrator, membership)
    User.objects.filter(id=user.id).update(is_active=active)
    log.record(Action.USER_ENABLED if active else Action.USER_DISABLED, administrator, membership.campaign_id, user)


@transaction.atomic
def reset_account(administrator: User, membership: Membership) -> User:
    return users.reset(administrator, _managed(administrator, membership), membership.campaign_id)


def _managed(administrator: User, membership: Membership) -> User:
    require(administrator, Ability.administer, membership.campaign_id)
    if membership.user == administrator or not _answers_to(membership.user, administrator):
        message = _("This account is yours, or has rights beyond your campaigns. Ask whoever runs the server.")
        raise RefusedError(Refusal.forbidden, message)
    return membership.user


def _answers_to(user: User, administrator: User) -> bool:
    elsewhere = user.memberships.exclude(campaign__in=campaigns_for(administrator, Ability.administer))
    return not elsewhere.exists() and user.can_create_campaigns <= administrator.can_create_campaigns
