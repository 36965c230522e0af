"""Who may do what. Code asks about a named ability, never about a role."""

from enum import Enum, auto
from uuid import UUID

from django.db.models import QuerySet

from okulo.accounts.models import User
from okulo.campaigns.models import Campaign, Facility, Membership, Role
from okulo.common.errors import Refusal, RefusedError


class Ability(Enum):
    """Something that some roles may do in a campaign."""

    capture = auto()
    grade = auto()
    # What only a doctor may do: adjudicate, lower a referral, sign off, and open a file as it was received.
    adjudicate = auto()
    follow_up = auto()
    receive_referrals = auto()
    # Importing a roster, and reading the campaign's report.
    coordinate = auto()
    set_protocol = auto()
    # Seeing how every reader's grades stood up to the hospital's findings.
    review_grading = auto()
    # Seeing how each camera is calibrated. Only a doctor changes that.
    oversee_model = auto()
    administer = auto()


ROLES = {
    Ability.capture: (Role.FIELD_WORKER,),
    Ability.grade: (Role.GRADER, Role.OPHTHALMOLOGIST),
    Ability.adjudicate: (Role.OPHTHALMOLOGIST,),
    Ability.follow_up: (Role.COORDINATOR, Role.OPHTHALMOLOGIST, Role.ADMINISTRATOR),
    Ability.receive_referrals: (Role.HOSPITAL_STAFF,),
    Ability.coordinate: (Role.COORDINATOR, Role.ADMINISTRATOR),
    Ability.set_protocol: (Role.OPHTHALMOLOGIST, Role.ADMINISTRATOR),
    Ability.oversee_model: (Role.OPHTHALMOLOGIST, Role.ADMINISTRATOR),
    Ability.review_grading: (Role.OPHTHALMOLOGIST, Role.ADMINISTRATOR),
    Ability.administer: (Role.ADMINISTRATOR,),
}


def _granting(user: User, ability: Ability) -> QuerySet[Membership]:
    return Membership.objects.filter(user=user, user__is_active=True, role__in=ROLES[ability])


def campaigns_for(user: User, ability: Ability) -> QuerySet[Campaign]:
    """Gives the campaigns in which a user has an ability."""
    return Campaign.objects.filter(id__in=_granting(user, ability).values("campaign_id"))


def campaign_ids(user: User, ability: Ability) -> list[UUID]:
    """Gives the same as values, with which a database plans a query of a large table better than with a subquery."""
    return list(_granting(user, ability).values_list("campaign", flat=True).distinct())


def facilities_for(user: User) -> QuerySet[Facility]:
    """Gives the facilities whose referrals a user receives."""
    return Facility.objects.filter(id__in=_granting(user, Ability.receive_referrals).values("facility"))


def memberships_by_ability(user: User) -> dict[Ability, list[Membership]]:
    """Gives what grants a user each ability, in one query, for code that asks about several."""
    held = list(Membership.objects.filter(user=user, user__is_active=True))
    return {ability: [each for each in held if each.role in roles] for ability, roles in ROLES.items()}


def may(user: User, ability: Ability, campaign_id: UUID) -> bool:
    return _granting(user, ability).filter(campaign=campaign_id).exists()


def abilities_of(user: User, campaign_id: UUID | None = None) -> set[Ability]:
    """Gives all that a user may do in one campaign, or with none named, in any of theirs."""
    memberships = user.memberships.filter(campaign=campaign_id) if campaign_id else user.memberships.all()
    held = set(memberships.values_list("role", flat=True))
    return {ability for ability, roles in ROLES.items() if held.intersection(roles)}


def require(user: User, ability: Ability, campaign_id: UUID) -> None:
    if not may(user, ability, campaign_id):
        raise RefusedError(Refusal.forbidden)


def require_anywhere(user: User, ability: Ability) -> list[Campaign]:
    """Gives the campaigns in which a user has an ability, and refuses a user who has it in none."""
    campaigns = list(campaigns_for(user, ability))
    if not campaigns:
        raise RefusedError(Refusal.forbidden)
    return campaigns


def runs_the_server(user: User) -> bool:
    """Says whether a user may handle keys and backups, which open every campaign.

    That is the first account, and anyone who administers all the campaigns that there are.
    """
    administered = campaigns_for(user, Ability.administer).count()
    return user.can_create_campaigns or 0 < administered == Campaign.objects.count()


def require_running_the_server(user: User) -> None:
    if not runs_the_server(user):
        raise RefusedError(Refusal.forbidden)


def staff_of(campaign_id: UUID, ability: Ability) -> QuerySet[User]:
    """Gives the active users who have an ability in a campaign."""
    held = Membership.objects.filter(campaign=campaign_id, role__in=ROLES[ability])
    return User.objects.filter(id__in=held.values("user"), is_active=True).order_by("username")
