"""The languages in which a campaign can write to its people."""

from uuid import UUID

from okulo.campaigns.models import Wording
from okulo.common.wording import LANGUAGES


def languages_of(campaign_id: UUID) -> dict[str, str]:
    """Gives the name of each language by its code: Okulo's own, then those that the campaign has added."""
    added = Wording.objects.filter(campaign=campaign_id).exclude(language__in=dict(LANGUAGES)).order_by("name")
    return dict(LANGUAGES) | dict(added.values_list("language", "name"))
