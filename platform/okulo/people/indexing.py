"""Makes people searchable in bulk: those whom an import brings, and those whom an earlier version stored."""

from collections.abc import Collection, Iterable
from itertools import repeat
from operator import itemgetter
from uuid import UUID

from django.db import transaction

from okulo.common.bulk import insert_rows
from okulo.people.identity import columns_of, readable_identity
from okulo.people.models import Person, SearchTerm
from okulo.people.search_terms import Terms, signature_of

BATCH = 2000
FILLED_COLUMNS = ("sex", "birth_year", "indexed")


def store_terms(people: Iterable[tuple[UUID, Collection[int], int | None]]) -> None:
    """Stores the terms of people who have none stored. Each comes as an id, their terms and their year of birth."""
    rows: list[tuple[int, str, int]] = []
    for person_id, terms, birth_year in people:
        rows += zip(terms, repeat(person_id.hex), repeat(signature_of(terms, birth_year)))
    # In the index's own order, each of its pages is written once.
    rows.sort(key=itemgetter(0))
    insert_rows(SearchTerm, ("term", "person_id", "signature"), rows)


def replace_terms(people: Collection[Person]) -> None:
    """Stores the terms that `set_identity` has left on people who are saved in bulk."""
    SearchTerm.objects.filter(person__in=people).delete()
    store_terms((person.id, person.unsaved_terms or (), person.birth_year) for person in people)


def index_everyone() -> None:
    """Works through everyone who can't be searched for yet. It can be stopped at any point, and run again."""
    while Person.objects.filter(indexed=False).exists():
        with transaction.atomic():
            people = list(Person.objects.filter(indexed=False).order_by("id").select_for_update(no_key=True)[:BATCH])
            for person in people:
                _index(person)
            replace_terms(people)
            Person.objects.bulk_create(
                people, update_conflicts=True, unique_fields=["id"], update_fields=FILLED_COLUMNS
            )


def _index(person: Person) -> None:
    identity = readable_identity(person)
    columns = columns_of(person.campaign_id, identity)
    person.sex = columns["sex"]
    person.birth_year = columns["birth_year"]
    person.unsaved_terms = Terms(person.campaign_id).stored(identity)
    person.indexed = True
