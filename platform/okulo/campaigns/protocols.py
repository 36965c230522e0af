"""A campaign's clinical protocol. A version never changes, so every decision can name the one that made it."""

from functools import lru_cache
from uuid import UUID

from okulo.campaigns.models import Campaign, ProtocolVersion
from okulo.clinical.protocols import Protocol


def present_protocol(campaign: Campaign) -> Protocol:
    """Gives the version under which cases are read today."""
    return protocol_of(campaign.id, campaign.protocol_version)


@lru_cache(maxsize=256)
def protocol_of(campaign_id: UUID, version: int) -> Protocol:
    stored = ProtocolVersion.objects.get(campaign=campaign_id, number=version)
    return Protocol.from_stored(version, stored.scheme, stored.rules)
