"""The lock that every change to a visit, its captures or its case takes first."""

from uuid import UUID

from django.db import transaction

from okulo.common.errors import Refusal, RefusedError
from okulo.people.models import Person
from okulo.screening.models import Capture, Visit


def lock_visit(visit: Visit) -> Visit:
    """Locks the person whose visit this is, and returns the visit as it now stands. Call in a transaction."""
    person_id = visit.person_id
    while True:
        with transaction.atomic():
            _lock(person_id)
            present = Visit.objects.select_related("case").filter(id=visit.id).first()
            if present is None:
                raise RefusedError(Refusal.stale)
            if present.person_id == person_id:
                return present
            # A merge has moved the visit. Going back to the savepoint lets go of the wrong person, and so can't
            # deadlock with whoever holds the right one.
            transaction.set_rollback(True)
        person_id = present.person_id


def lock_capture(capture: Capture) -> Visit | None:
    """Locks the visit that a picture is in now, and points the picture at it. Returns None if it has been deleted."""
    person_id = capture.visit.person_id
    while True:
        with transaction.atomic():
            _lock(person_id)
            present = Visit.objects.select_related("case").filter(captures=capture.id).first()
            if present is None:
                return None
            if present.person_id == person_id:
                capture.visit = present
                return present
            transaction.set_rollback(True)
        person_id = present.person_id


def _lock(person_id: UUID) -> None:
    list(Person.objects.select_for_update(no_key=True).filter(id=person_id).values_list("id"))
