"""What letters would leave out, so that whoever prints them is warned first."""

from collections.abc import Iterable

from okulo.campaigns.models import Campaign, Facility


def letter_gaps(campaigns: Iterable[Campaign], facilities: Iterable[Facility]) -> dict[str, object]:
    """Gives the context of `letter_gaps.html`."""
    return {
        "campaigns_without_contact": [each for each in campaigns if not each.contact],
        "facilities_without_contact": [each for each in facilities if not (each.address or each.phone)],
    }
