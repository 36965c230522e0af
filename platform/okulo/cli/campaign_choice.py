"""Finds the campaign that a command is to work on. Import it only once Django has started."""

from okulo.campaigns.models import Campaign
from okulo.common.errors import OperatorError


def campaign_named(name: str | None) -> Campaign:
    """Gives the campaign with a name or an id, or with neither, the only one."""
    campaigns = [each for each in Campaign.objects.all() if name in {None, each.name, str(each.id)}]
    if len(campaigns) != 1:
        known = "; ".join(f"{each} ({each.id})" for each in Campaign.objects.all())
        raise OperatorError(f"Name one campaign with --campaign: {known or 'there is none'}.")
    return campaigns[0]
