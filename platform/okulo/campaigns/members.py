"""Staffing a campaign."""

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts import users
from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, require
from okulo.campaigns.models import Campaign, Membership, Role
from okulo.errors import Refusal, RefusedError


@transaction.atomic
def add_member(administrator: User, campaign: Campaign, username: str, role: str) -> User:
    require(administrator, Ability.administer, campaign.id)
    user = User.objects.filter(username__iexact=username).first() or users.create_user(administrator, username)
    if user == administrator and role == Role.OPHTHALMOLOGIST:
        raise RefusedError(Refusal.forbidden, _("Only another administrator can give you the right to grade."))
    # Otherwise whoever holds that account's unused link would gain this campaign too.
    if not user.has_usable_password() and not _answers_to(user, administrator):
        raise RefusedError(Refusal.conflict, _("That person was invited elsewhere, and must set a password first."))
    if Membership.objects.get_or_create(campaign=campaign, user=user, role=role)[1]:
        log.record(Action.MEMBER_ADDED, administrator, campaign.id, user, role)
    return user


@transaction.atomic
def remove_member(administrator: User, membership: Membership) -> None:
    require(administrator, Ability.administer, membership.campaign_id)
    if membership.user == administrator and membership.role == Role.ADMINISTRATOR:
        raise RefusedError(Refusal.conflict, _("Ask another administrator to remove you, so the campaign keeps one."))
    membership.delete()
    log.record(Action.MEMBER_REMOVED, administrator, membership.campaign_id, membership.user, membership.role)


@transaction.atomic
def set_active(administrator: User, membership: Membership, *, active: bool) -> None:
    user = _managed(administrator, membership)
    User.objects.filter(id=user.id).update(is_active=active)
    log.record(Action.USER_ENABLED if active else Action.USER_DISABLED, administrator, membership.campaign_id, user)


@transaction.atomic
def reset_account(administrator: User, membership: Membership) -> User:
    return users.reset(administrator, _managed(administrator, membership))


def _managed(administrator: User, membership: Membership) -> User:
    require(administrator, Ability.administer, membership.campaign_id)
    if membership.user == administrator or not _answers_to(membership.user, administrator):
        message = _("This account is yours, or has rights beyond your campaigns. Ask whoever runs the server.")
        raise RefusedError(Refusal.forbidden, message)
    return membership.user


def _answers_to(user: User, administrator: User) -> bool:
    elsewhere = user.memberships.exclude(campaign__in=campaigns_for(administrator, Ability.administer))
    return not elsewhere.exists() and user.can_create_campaigns <= administrator.can_create_campaigns
