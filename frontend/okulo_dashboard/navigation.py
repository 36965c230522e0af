from django.http import HttpRequest
from django.urls import reverse

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, abilities_of

SECTIONS = (
    (Ability.grade, "Queue", "queue"),
    (Ability.follow_up, "Referrals", "follow-ups"),
    (Ability.administer, "Campaigns", "campaigns"),
    (Ability.administer, "Audit log", "audit"),
    (Ability.capture, "Phone app", "capture"),
)


def sections_for(user: User) -> dict[str, str]:
    abilities = abilities_of(user)
    return {
        label: reverse(name)
        for ability, label, name in SECTIONS
        if ability in abilities or (name == "campaigns" and user.can_create_campaigns)
    }


def navigation(request: HttpRequest) -> dict[str, object]:
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    return {"sections": [(label, url, request.path.startswith(url)) for label, url in sections_for(user).items()]}
