"""Correcting a person's details."""

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.people import matching
from okulo.people.identity import Identity, lock_person, match_keys, refuse_if_erased, set_identity
from okulo.people.models import Duplicate, Person


@transaction.atomic
def correct_identity(user: User, person: Person, identity: Identity) -> None:
    """Replaces a person's details, and flags anyone whom they now match and didn't before."""
    require(user, Ability.follow_up, person.campaign_id)
    person = lock_person(person.id)
    refuse_if_erased(person)
    matched_before = _matches(person)
    set_identity(person, identity)
    person.save()
    log.record(Action.IDENTITY_CHANGED, user, person.campaign_id, person.id)
    for other in _matches(person) - matched_before:
        earlier, later = sorted((person, other), key=lambda each: each.created_at)
        if not Duplicate.objects.filter(earlier=earlier, later=later).exists():
            Duplicate.objects.create(campaign_id=person.campaign_id, earlier=earlier, later=later)


def _matches(person: Person) -> set[Person]:
    keys = match_keys(person.campaign_id, person.unseal_json("identity"))
    return set(matching.people_matching(person.campaign_id, matching.same_person(keys))) - {person}
