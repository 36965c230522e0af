"""Creating a campaign and staffing it."""

from django.db import transaction

from okulo.accounts.models import User
from okulo.accounts.users import create_user
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, require
from okulo.campaigns.models import Campaign, Membership, ReferralTable, Role
from okulo.errors import Refusal, RefusedError


@transaction.atomic
def create_campaign(creator: User, name: str, referral_table: str = ReferralTable.LOW_RESOURCE) -> Campaign:
    if not creator.can_create_campaigns:
        raise RefusedError(Refusal.forbidden)
    campaign = Campaign.objects.create(name=name, referral_table=referral_table)
    Membership.objects.create(campaign=campaign, user=creator, role=Role.ADMINISTRATOR)
    log.record(Action.CAMPAIGN_CREATED, creator, campaign.id, campaign.id, referral_table)
    return campaign


@transaction.atomic
def add_member(administrator: User, campaign: Campaign, username: str, role: str) -> User:
    require(administrator, Ability.administer, campaign.id)
    user = User.objects.filter(username__iexact=username).first() or create_user(administrator, username)
    # Otherwise whoever holds that account's unused link would gain this campaign too.
    if not user.has_usable_password() and _works_elsewhere(user, administrator):
        raise RefusedError(Refusal.conflict, f"{user} was invited to another campaign and must set a password first.")
    _, created = Membership.objects.get_or_create(campaign=campaign, user=user, role=role)
    if created:
        log.record(Action.MEMBER_ADDED, administrator, campaign.id, user, role)
    return user


@transaction.atomic
def remove_member(administrator: User, membership: Membership) -> None:
    require(administrator, Ability.administer, membership.campaign_id)
    if membership.user == administrator and membership.role == Role.ADMINISTRATOR:
        raise RefusedError(Refusal.conflict, "Ask another administrator to remove you, so the campaign keeps one.")
    membership.delete()
    log.record(Action.MEMBER_REMOVED, administrator, membership.campaign_id, membership.user, membership.role)


def _works_elsewhere(user: User, administrator: User) -> bool:
    return user.memberships.exclude(campaign__in=campaigns_for(administrator, Ability.administer)).exists()
