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
from okulo.screening.models import ScreeningDay


@dataclass(frozen=True)
class Destination:
    """A page to offer, by the name of its address, to whoever has any of some abilities."""

    name: str
    label: Promise
    abilities: set[Ability]
    # Few need it every day, so a long menu keeps it apart.
    is_occasional: bool = False


@dataclass(frozen=True)
class Link:
    """One entry of a row of links, and whether the user is there now."""

    label: Promise
    url: str
    is_current: bool


@dataclass(frozen=True)
class Menu:
    """The links that are used every day, and the rest."""

    first: list[Link]
    more: list[Link]


LONGEST_MENU = 7
CAMPAIGN_TABS = (
    Destination("campaign", _("Overview"), {Ability.coordinate}),
    Destination("report", _("Report"), {Ability.coordinate}),
    Destination("planner", _("Planner"), {Ability.coordinate}),
    Destination("settings", _("Settings"), {Ability.administer}, is_occasional=True),
    Destination("protocol", _("Protocol"), {Ability.set_protocol}, is_occasional=True),
    Destination("places", _("Sites and cameras"), {Ability.administer}, is_occasional=True),
    Destination("messaging", _("Messages"), {Ability.administer}, is_occasional=True),
    Destination("medical-record", _("Medical record"), {Ability.administer}, is_occasional=True),
    Destination("team", _("Team"), {Ability.administer}, is_occasional=True),
    Destination("imports", _("Import"), {Ability.coordinate}),
    Destination("readers", _("Readers"), {Ability.administer}),
    Destination("hospital-findings", _("Hospital findings"), {Ability.review_grading}),
    Destination("model", _("Model"), {Ability.administer}, is_occasional=True),
    Destination("calibration", _("Calibration"), {Ability.oversee_model}, is_occasional=True),
    Destination("exports", _("Export"), {Ability.administer}),
)
CAMPAIGNS = Destination("campaigns", _("Campaigns"), {each for tab in CAMPAIGN_TABS for each in tab.abilities})
DAYS = Destination("days", _("Screening days"), {Ability.follow_up, Ability.capture})
SECTIONS = (
    Destination("queue", _("Queue"), {Ability.grade}),
    Destination("calls", _("Calls"), {Ability.follow_up}),
    DAYS,
    Destination("follow-ups", _("Referrals"), {Ability.follow_up, Ability.receive_referrals}),
    Destination("find-referral", _("Find a patient"), {Ability.receive_referrals}),
    Destination("failsafe", _("Failsafe"), {Ability.follow_up}),
    Destination("people", _("People"), {Ability.follow_up}),
    CAMPAIGNS,
    Destination("audit", _("Audit log"), {Ability.administer}, is_occasional=True),
    Destination("status", _("Status"), {Ability.administer}, is_occasional=True),
    Destination("capture", _("Phone app"), {Ability.capture}, is_occasional=True),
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
    sections = sections_for(user)
    # A field worker's work is in the phone app, which has no way to their screening days. So they start at any.
    if sections[:1] == [DAYS] and not ScreeningDay.objects.visible_to(user).to_come().exists():
        sections.remove(DAYS)
    return next(iter(sections), None)


def tabs_for(user: User, campaign: Campaign, path: str = "") -> list[Link]:
    """Gives the tabs of a campaign that a user may open, and marks the one that a path lies under."""
    abilities = abilities_of(user, campaign.id)
    tabs = {reverse(tab.name, args=[campaign.id]): tab for tab in CAMPAIGN_TABS if tab.abilities & abilities}
    # The overview's address is the start of all the others.
    current = max((url for url in tabs if path.startswith(url)), key=len, default=None)
    return [Link(tab.label, url, url == current) for url, tab in tabs.items()]


def campaign_menu(user: User, campaign: Campaign, path: str) -> Menu:
    """Gives a campaign's tabs, with those that set it up apart where there are many."""
    setting_up = {reverse(tab.name, args=[campaign.id]) for tab in CAMPAIGN_TABS if tab.is_occasional}
    return _split(tabs_for(user, campaign, path), setting_up)


def navigation(request: HttpRequest) -> dict[str, object]:
    """Gives every template the links of the top bar."""
    return {"menu": SimpleLazyObject(lambda: _menu(request)), "languages": settings.LANGUAGES}


def _menu(request: HttpRequest) -> Menu:
    user = getattr(request, "user", None)
    sections = sections_for(user) if isinstance(user, User) else []
    by_url = {reverse(section.name): section for section in sections}
    links = [Link(section.label, url, request.path.startswith(url)) for url, section in by_url.items()]
    return _split(links, {url for url, section in by_url.items() if section.is_occasional})


def _split(links: list[Link], occasional: set[str]) -> Menu:
    more = [link for link in links if link.url in occasional] if len(links) > LONGEST_MENU else []
    return Menu([link for link in links if link not in more], more)
