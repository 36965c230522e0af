"""Moves everyone to a new search key. Until that is done, searches and registrations are told to try again."""

from collections.abc import Iterator
from functools import cache

from django.db import connection, transaction
from django.db.models import QuerySet

from okulo.people import withdrawals
from okulo.people.identity import match_keys, readable_identity
from okulo.people.indexing import BATCH, replace_terms
from okulo.people.models import Person
from okulo.people.search_terms import Terms
from okulo.vault import digests
from okulo.vault.models import SealingKey, SearchUse


def begin_move(key_id: str) -> None:
    SealingKey.objects.filter(id=key_id, search_use="").update(search_use=SearchUse.MOVING)


def is_moving() -> bool:
    return SealingKey.objects.filter(search_use=SearchUse.MOVING).exists()


def finish_move() -> Iterator[None]:
    """Makes everyone's digests again from their sealed details, yielding for each. It can be stopped and run again."""
    for key in SealingKey.objects.filter(search_use=SearchUse.MOVING).order_by("number"):
        digests.await_other_processes()
        _await_writers()
        waiting = Person.objects.all()
        while people := _move_batch(waiting, key.id):
            waiting = Person.objects.filter(id__gt=people[-1].id)
            yield from (None for _ in people)
        with transaction.atomic():
            if SealingKey.objects.filter(id=key.id, search_use=SearchUse.MOVING).update(search_use=SearchUse.IN_USE):
                withdrawals.put_under(key.id)
        digests.await_other_processes()


@transaction.atomic
def _await_writers() -> None:
    """Waits for whoever is saving a person under the old key. On SQLite, beginning a transaction does that."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("LOCK TABLE people_person IN EXCLUSIVE MODE")


@transaction.atomic
def _move_batch(waiting: QuerySet[Person], key_id: str) -> list[Person]:
    people = list(waiting.order_by("id").select_for_update(no_key=True)[:BATCH])
    columns: list[str] = []
    terms = cache(lambda campaign_id: Terms(campaign_id, key_id))
    for person in people:
        identity = readable_identity(person)
        found = match_keys(person.campaign_id, identity, key_id)
        vars(person).update(found)
        columns = list(found)
        person.unsaved_terms = terms(person.campaign_id).stored(identity)
    replace_terms(people)
    Person.objects.bulk_create(people, update_conflicts=True, unique_fields=["id"], update_fields=columns)
    return people
