"""How the apps that hold a person's facts tell the one above them, which works out what happens next."""

from collections.abc import Sequence
from uuid import UUID

from django.dispatch import Signal

record_changed = Signal()


def announce_change(person_ids: Sequence[UUID]) -> None:
    """Has each person's next step worked out again, in this transaction. Call with them locked, or newly made."""
    record_changed.send(None, person_ids=person_ids)
