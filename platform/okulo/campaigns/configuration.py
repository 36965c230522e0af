"""Creating a campaign and changing its settings."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may, require
from okulo.campaigns.models import Campaign, Membership, ReferenceData, Role
from okulo.clinical.protocols import DEFAULT_PRESET, Protocol
from okulo.common.errors import Refusal, RefusedError


@transaction.atomic
def create_campaign(creator: User, name: str, preset: str = DEFAULT_PRESET) -> Campaign:
    """Starts a campaign on a copy of a published protocol, with its creator as administrator."""
    if not creator.can_create_campaigns:
        raise RefusedError(Refusal.forbidden)
    campaign = Campaign.objects.create(name=name, coordinator=creator)
    protocol = Protocol.from_preset(preset)
    campaign.protocol_versions.create(
        number=protocol.version,
        preset=preset,
        scheme=protocol.scheme.name,
        rules=protocol.stored_rules(),
        author=creator,
    )
    Membership.objects.create(campaign=campaign, user=creator, role=Role.ADMINISTRATOR)
    log.record(Action.CAMPAIGN_CREATED, creator, campaign.id, campaign.id, preset)
    return campaign


@transaction.atomic
def save_settings(administrator: User, changed: Campaign | ReferenceData, fields: Sequence[str]) -> None:
    """Saves a campaign or one of its places. Only the named fields are written, so a colleague's changes stand."""
    campaign_id = changed.id if isinstance(changed, Campaign) else changed.campaign_id
    require(administrator, Ability.administer, campaign_id)
    if not fields:
        return
    if isinstance(changed, Campaign) and "coordinator" in fields and not has_able_owner(changed):
        message = _("The owner of next steps must be a coordinator, an ophthalmologist or an administrator.")
        raise RefusedError(Refusal.invalid, message)
    exists = type(changed)._default_manager.filter(id=changed.id).exists()
    changed.save(update_fields=fields if exists else None)
    detail = "; ".join(f"{name} = {getattr(changed, name)}" for name in fields)
    log.record(Action.SETTINGS_CHANGED, administrator, campaign_id, changed.id, detail)


def has_able_owner(campaign: Campaign) -> bool:
    """Says whether the campaign's owner of next steps has a role that can work on them."""
    return may(campaign.coordinator, Ability.follow_up, campaign.id)
