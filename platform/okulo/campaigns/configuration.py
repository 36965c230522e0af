"""Creating a campaign and changing its settings."""

from collections.abc import Sequence

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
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
    """Only the named fields of an existing row are written, so a colleague's other changes stand."""
    campaign_id = changed.id if isinstance(changed, Campaign) else changed.campaign_id
    require(administrator, Ability.administer, campaign_id)
    if fields:
        changed.save(update_fields=fields if type(changed)._default_manager.filter(id=changed.id).exists() else None)
        detail = "; ".join(f"{name} = {getattr(changed, name)}" for name in fields)
        log.record(Action.SETTINGS_CHANGED, administrator, campaign_id, changed.id, detail)
