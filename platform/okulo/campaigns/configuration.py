"""Creating a campaign and changing its settings."""

from collections.abc import Sequence

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign, Membership, ReferenceData, ReferralTable, Role
from okulo.common.errors import Refusal, RefusedError


@transaction.atomic
def create_campaign(creator: User, name: str, referral_table: str = ReferralTable.LOW_RESOURCE) -> Campaign:
    if not creator.can_create_campaigns:
        raise RefusedError(Refusal.forbidden)
    campaign = Campaign.objects.create(name=name, referral_table=referral_table, coordinator=creator)
    Membership.objects.create(campaign=campaign, user=creator, role=Role.ADMINISTRATOR)
    log.record(Action.CAMPAIGN_CREATED, creator, campaign.id, campaign.id, referral_table)
    return campaign


@transaction.atomic
def save_settings(administrator: User, changed: Campaign | ReferenceData, fields: Sequence[str]) -> None:
    """Only the named fields of an existing row are written, so a colleague's other changes stand."""
    campaign_id = changed.id if isinstance(changed, Campaign) else changed.campaign_id
    require(administrator, Ability.administer, campaign_id)
    if fields:
        changed.save(update_fields=fields if type(changed)._default_manager.filter(id=changed.id).exists() else None)
        detail = "; ".join(f"{name} = {getattr(changed, name)}" for name in fields)
        log.record(Action.SETTINGS_CHANGED, administrator, campaign_id, changed.id, detail)
