"""The lock that every change to a visit, its captures or its case takes first."""

from uuid import UUID

from django.db import transaction
from django.db.models import Q

from okulo.common.errors import Refusal, RefusedError
from okulo.people.models import Person
from okulo.screening.models import Capture, Visit


def lock_visit(visit: Visit) -> Visit:
    """Locks the person whose visit this is, and returns the visit as it now stands. Call in a transaction."""
    present = _locked_visit(visit.person_id, Q(id=visit.id))
    if present is None:
        raise RefusedError(Refusal.stale)
    return present


def lock_capture(capture: Capture) -> Visit | None:
    """Locks the visit that a picture is in now, and points the picture at it. Returns None if it has been deleted."""
    present = _locked_visit(capture.visit.person_id, Q(captures=capture.id))
    if present is not None:
        capture.visit = present
    return present


def _locked_visit(person_id: UUID, which: Q) -> Visit | None:
    """Locks whoever a visit now belongs to, starting from the person whom it was last known to."""
    while True:
        with transaction.atomic():
            list(Person.objects.select_for_update(no_key=True).filter(id=person_id).values_list("id"))
            present = Visit.objects.select_related("case").filter(which).first()
            if present is None or present.person_id == person_id:
                return present
            # A merge has moved the visit. Going back to the savepoint lets go of the wrong person, and so can't
            # deadlock with whoever holds the right one.
            transaction.set_rollback(True)
        person_id = present.person_id
