"""Correcting a person's details."""

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.people import matching
from okulo.people.details import new_problems, refuse_problems
from okulo.people.identity import Identity, lock_person, refuse_if_erased, set_identity
from okulo.people.models import Person
from okulo.people.signals import announce_change


@transaction.atomic
def correct_identity(user: User, person: Person, identity: Identity) -> None:
    """Replaces a person's details, and flags anyone whom they now match and didn't before."""
    require(user, Ability.follow_up, person.campaign_id)
    person = lock_person(person.id)
    refuse_if_erased(person)
    refuse_problems(new_problems(person.campaign, person.unseal_json("identity"), identity))
    replace_identity(user, person, identity)


def replace_identity(user: User, person: Person, identity: Identity) -> None:
    """Does the same for a locked person. The caller has checked the permission and the details."""
    matched_before = matching.doubles_of(person, person.unseal_json("identity"))
    set_identity(person, identity)
    person.save()
    announce_change([person.id])
    log.record(Action.IDENTITY_CHANGED, user, person.campaign_id, person.id)
    matching.flag(person, [each for each in matching.doubles_of(person, identity) if each not in matched_before])
