"""Putting one person on the register by hand."""

import uuid

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.people import matching
from okulo.people.details import problems_in, refuse_problems
from okulo.people.identity import Identity, readable_identity, set_identity
from okulo.people.models import Person
from okulo.people.search import Match
from okulo.people.signals import announce_change


@transaction.atomic
def register_person(user: User, campaign: Campaign, identity: Identity, person_id: uuid.UUID | None = None) -> Person:
    """Adds someone who has not been photographed. Given the same id again, as by a second click, it adds nobody."""
    require(user, Ability.follow_up, campaign.id)
    refuse_problems(problems_in(identity, campaign))
    new = {"campaign": campaign, "invited": True}
    person, is_new = Person.objects.get_or_create(id=person_id or uuid.uuid4(), defaults=new)
    if is_new:
        set_identity(person, identity)
        person.save()
        announce_change([person.id])
        log.record(Action.PERSON_REGISTERED, user, campaign.id, person.id)
    return person


def id_from_ticket(campaign: Campaign, ticket: uuid.UUID) -> uuid.UUID:
    """Gives the id for someone whom a form or a request adds, so that sending it twice adds one person."""
    return uuid.uuid5(campaign.id, f"added by hand {ticket}")


def already_registered(user: User, campaign: Campaign, identity: Identity) -> list[Match]:
    """Gives those whom a user should look at before adding someone, and records that their details were shown."""
    require(user, Ability.follow_up, campaign.id)
    people = matching.doubles_of(Person(campaign=campaign), identity)[: matching.MOST_MATCHES]
    log.record_each(Action.IDENTITY_VIEWED, user, [(campaign.id, person.id) for person in people])
    return [Match(person, readable_identity(person)) for person in people]
