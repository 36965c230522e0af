"""Opening the identities of a whole list of people, with a record of whose were shown."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.people.identity import Identity, readable_identity
from okulo.people.models import Person

# Someone who works down a list loads it again and again, and the log would hold little else.
ONE_SITTING = timedelta(hours=1)


def open_for_screen(user: User, people: Sequence[Person], list_name: str) -> dict[UUID, Identity]:
    """Gives the identities for a list on screen, by id. The caller has checked that the user may see these people."""
    listed = Event.objects.filter(subject__in=[str(person.id) for person in people])
    # Sifted here, since a database given the actor or the action as well may read the log by one of those instead.
    recent = listed.filter(at__gte=timezone.now() - ONE_SITTING).values_list("subject", "action", "actor", "detail")
    on_record = set(recent)
    new = [each for each in people if (str(each.id), Action.NAME_LISTED, str(user), list_name) not in on_record]
    _record(user, new, list_name)
    return _identities(people)


def open_for_copy(user: User, people: Sequence[Person], list_name: str) -> dict[UUID, Identity]:
    """Does the same for a list that is printed or downloaded. Every copy is recorded."""
    _record(user, people, list_name)
    return _identities(people)


def _record(user: User, people: Sequence[Person], list_name: str) -> None:
    named = [(person.campaign_id, person.id) for person in people if person.sealed_identity]
    log.record_each(Action.NAME_LISTED, user, named, list_name)


def _identities(people: Sequence[Person]) -> dict[UUID, Identity]:
    return {person.id: readable_identity(person) for person in people}
