"""Which sections of the dashboard, and which tabs of a campaign, each user is offered."""

from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import Promise, SimpleLazyObject
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, abilities_of
from okulo.campaigns.models import Campaign


@dataclass(frozen=True)
class Destination:
    """A page to offer, by the name of its address, to whoever has any of some abilities."""

    name: str
    label: Promise
    abilities: set[Ability]


@dataclass(frozen=True)
class Link:
    """One entry of a row of links, and whether the user is there now."""

    label: Promise
    url: str
    is_current: bool


CAMPAIGN_TABS = (
    Destination("campaign", _("Overview"), {Ability.coordinate}),
    Destination("settings", _("Settings"), {Ability.administer}),
    Destination("protocol", _("Protocol"), {Ability.set_protocol}),
    Destination("places", _("Sites and cameras"), {Ability.administer}),
    Destination("team", _("Team"), {Ability.administer}),
    Destination("imports", _("Import"), {Ability.coordinate}),
    Destination("readers", _("Readers"), {Ability.administer}),
    Destination("model", _("Model"), {Ability.administer}),
    Destination("calibration", _("Calibration"), {Ability.oversee_model}),
    Destination("exports", _("Export"), {Ability.administer}),
)
CAMPAIGNS = Destination("campaigns", _("Campaigns"), {each for tab in CAMPAIGN_TABS for each in tab.abilities})
SECTIONS = (
    Destination("queue", _("Queue"), {Ability.grade}),
    Destination("follow-ups", _("Referrals"), {Ability.follow_up, Ability.receive_referrals}),
    Destination("failsafe", _("Failsafe"), {Ability.follow_up}),
    Destination("people", _("People"), {Ability.follow_up}),
    CAMPAIGNS,
    Destination("audit", _("Audit log"), {Ability.administer}),
    Destination("status", _("Status"), {Ability.administer}),
    Destination("capture", _("Phone app"), {Ability.capture}),
)


def sections_for(user: User) -> list[Destination]:
    abilities = abilities_of(user)
    return [
        section
        for section in SECTIONS
        if section.abilities & abilities or (section is CAMPAIGNS and user.can_create_campaigns)
    ]


def home_of(user: User) -> Destination | None:
    """Gives the section where a user starts. That is their first, or Campaigns for an administrator who can't grade."""
    abilities = abilities_of(user)
    if Ability.administer in abilities and Ability.grade not in abilities:
        return CAMPAIGNS
    return next(iter(sections_for(user)), None)


def tabs_for(user: User, campaign: Campaign, path: str = "") -> list[Link]:
    """Gives the tabs of a campaign that a user may open, and marks the one that a path lies under."""
    abilities = abilities_of(user, campaign.id)
    tabs = {reverse(tab.name, args=[campaign.id]): tab for tab in CAMPAIGN_TABS if tab.abilities & abilities}
    # The overview's address is the start of all the others.
    current = max((url for url in tabs if path.startswith(url)), key=len, default=None)
    return [Link(tab.label, url, url == current) for url, tab in tabs.items()]


def navigation(request: HttpRequest) -> dict[str, object]:
    """Gives every template the links of the top bar."""
    return {"sections": SimpleLazyObject(lambda: _section_links(request)), "languages": settings.LANGUAGES}


def _section_links(request: HttpRequest) -> list[Link]:
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return []
    labels = {reverse(section.name): section.label for section in sections_for(user)}
    return [Link(label, url, request.path.startswith(url)) for url, label in labels.items()]
