"""The lock that every change to a visit, its captures or its case takes first."""

from django.db import transaction

from okulo.people.models import Person
from okulo.screening.models import Visit


def lock_visit(visit: Visit) -> Visit:
    """Locks the person whose visit this is, and returns the visit as it now stands. Call in a transaction."""
    person_id = visit.person_id
    while True:
        with transaction.atomic():
            Person.objects.select_for_update(no_key=True).values_list("id").get(id=person_id)
            present = Visit.objects.select_related("case").get(id=visit.id)
            if present.person_id == person_id:
                return present
            # A merge has moved the visit. Going back to the savepoint lets go of the wrong person, and so can't
            # deadlock with whoever holds the right one.
            transaction.set_rollback(True)
        person_id = present.person_id
