"""Who may do what. Code asks about a named ability, never about a role."""

from enum import Enum, auto
from uuid import UUID

from django.db.models import QuerySet

from okulo.accounts.models import User
from okulo.campaigns.models import Campaign, Membership, Role
from okulo.errors import Refusal, RefusedError


class Ability(Enum):
    capture = auto()
    grade = auto()
    follow_up = auto()
    administer = auto()


ROLES = {
    Ability.capture: (Role.FIELD_WORKER,),
    Ability.grade: (Role.OPHTHALMOLOGIST,),
    Ability.follow_up: (Role.OPHTHALMOLOGIST, Role.ADMINISTRATOR),
    Ability.administer: (Role.ADMINISTRATOR,),
}


def campaigns_for(user: User, ability: Ability) -> QuerySet[Campaign]:
    held = Membership.objects.filter(user=user, user__is_active=True, role__in=ROLES[ability])
    return Campaign.objects.filter(id__in=held.values("campaign_id"))


def abilities_of(user: User) -> set[Ability]:
    held = set(user.memberships.values_list("role", flat=True))
    return {ability for ability, roles in ROLES.items() if held.intersection(roles)}


def require(user: User, ability: Ability, campaign_id: UUID) -> None:
    if not campaigns_for(user, ability).filter(id=campaign_id).exists():
        raise RefusedError(Refusal.forbidden)


def require_anywhere(user: User, ability: Ability) -> list[Campaign]:
    campaigns = list(campaigns_for(user, ability))
    if not campaigns:
        raise RefusedError(Refusal.forbidden)
    return campaigns


def staff_of(campaign_id: UUID, ability: Ability) -> QuerySet[User]:
    held = Membership.objects.filter(campaign=campaign_id, role__in=ROLES[ability])
    return User.objects.filter(id__in=held.values("user"), is_active=True).order_by("username")
