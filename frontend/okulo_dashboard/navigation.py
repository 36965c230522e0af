from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, abilities_of

SECTIONS = {
    "queue": (Ability.grade, _("Queue")),
    "follow-ups": (Ability.follow_up, _("Referrals")),
    "failsafe": (Ability.follow_up, _("Failsafe")),
    "people": (Ability.follow_up, _("People")),
    "campaigns": (Ability.administer, _("Campaigns")),
    "audit": (Ability.administer, _("Audit log")),
    "status": (Ability.administer, _("Status")),
    "capture": (Ability.capture, _("Phone app")),
}
CAMPAIGN_TABS = {
    "campaign": _("Overview"),
    "settings": _("Settings"),
    "places": _("Sites and cameras"),
    "team": _("Team"),
    "imports": _("Import"),
    "readers": _("Readers"),
    "model": _("Model"),
    "exports": _("Export"),
}


def sections_for(user: User) -> list[str]:
    abilities = abilities_of(user)
    return [
        name
        for name, (ability, _label) in SECTIONS.items()
        if ability in abilities or (name == "campaigns" and user.can_create_campaigns)
    ]


def navigation(request: HttpRequest) -> dict[str, object]:
    def sections() -> list[tuple[object, str, bool]]:
        user = getattr(request, "user", None)
        urls = {name: reverse(name) for name in sections_for(user)} if isinstance(user, User) else {}
        return [(SECTIONS[name][1], url, request.path.startswith(url)) for name, url in urls.items()]

    return {"sections": SimpleLazyObject(sections), "campaign_tabs": CAMPAIGN_TABS, "languages": settings.LANGUAGES}
