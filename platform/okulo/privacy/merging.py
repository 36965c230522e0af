"""Settling whether two registrations are one person."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care.follow_ups import close_answered
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import lock_people, refuse_if_erased, set_identity
from okulo.people.models import Duplicate, Person
from okulo.screening.models import Visit


@transaction.atomic
def merge(user: User, duplicate: Duplicate) -> Person:
    """The earlier registration takes the other's visits, and any detail that it lacked. Both codes go on working."""
    require(user, Ability.follow_up, duplicate.campaign_id)
    kept, alias = lock_people([duplicate.earlier_id, duplicate.later_id])
    refuse_if_erased(kept)
    refuse_if_erased(alias)
    visits = list(Visit.objects.filter(person__in=(kept, alias)).select_for_update(no_key=True).order_by("id"))
    _settle(duplicate)
    if kept == alias:
        return kept
    Visit.objects.filter(person=alias).update(person=kept)
    Person.objects.filter(Q(id=alias.id) | Q(merged_into=alias)).update(merged_into=kept, last_visit_at=None)
    own = {name: value for name, value in kept.unseal_json("identity").items() if value}
    set_identity(kept, alias.unseal_json("identity") | own)
    kept.last_visit_at = max((visit.captured_at for visit in visits), default=None)
    kept.invited |= alias.invited
    kept.save()
    log.record(Action.PEOPLE_MERGED, user, kept.campaign_id, kept.id, f"with participant {alias.id}")
    if visit := kept.visits.first():
        close_answered(user, visit)
    return kept


@transaction.atomic
def keep_apart(user: User, duplicate: Duplicate) -> None:
    require(user, Ability.follow_up, duplicate.campaign_id)
    _settle(duplicate)
    log.record(Action.PEOPLE_DIFFER, user, duplicate.campaign_id, duplicate.earlier_id, f"{duplicate.later_id}")


@transaction.atomic
def propose(user: User, first: Person, second: Person) -> Duplicate:
    """For a pair that no detail matched, such as a name spelt two ways."""
    require(user, Ability.follow_up, first.campaign_id)
    first, second = lock_people([first.id, second.id])
    if first == second or first.campaign_id != second.campaign_id or first.erased_at or second.erased_at:
        raise RefusedError(Refusal.invalid, _("Give the code of another person in this campaign."))
    earlier, later = sorted((first, second), key=lambda each: each.created_at)
    flagged = Duplicate.objects.filter(earlier=earlier, later=later).first()
    return flagged or Duplicate.objects.create(campaign_id=first.campaign_id, earlier=earlier, later=later)


def pairs_of(person: Person) -> QuerySet[Duplicate]:
    """Returns the undecided pairs that hold any of a person's registrations."""
    registrations = [person, *person.aliases.all()]
    return Duplicate.objects.filter(Q(earlier__in=registrations) | Q(later__in=registrations)).order_by("id")


def people_in(pair: Duplicate) -> list[Person]:
    """Returns the people whom a pair's two registrations now stand for."""
    return [each.merged_into or each for each in (pair.earlier, pair.later)]


def possible_doubles(person: Person) -> dict[Person, Duplicate]:
    """Returns the others who may be this person and are not erased, each with the pair that says so."""
    return {
        other: pair for pair in pairs_of(person) for other in people_in(pair) if other != person and not other.erased_at
    }


def _settle(duplicate: Duplicate) -> None:
    if not Duplicate.objects.filter(id=duplicate.id).delete()[0]:
        raise RefusedError(Refusal.stale)
