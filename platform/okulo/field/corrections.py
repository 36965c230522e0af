"""Making a correction from a phone's queue exactly once. One that can't be made never holds that queue up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction
from django.utils import translation

from okulo.common.errors import Refusal, RefusedError
from okulo.field.models import Correction

# No retry would end any other way.
FINAL_REFUSALS = (Refusal.conflict, Refusal.stale)


@dataclass(frozen=True)
class Outcome:
    """What became of a correction."""

    duplicate: bool = False
    # In English, a sentence that says what was not done.
    not_applied: str = ""
    set_aside: dict[str, str] = field(default_factory=dict)


def apply_once(correction_id: UUID, change: Callable[[], Outcome]) -> Outcome:
    """Makes a change, unless its id has been dealt with already."""
    with transaction.atomic():
        # A second request with this id waits here until the first has ended.
        correction, is_new = Correction.objects.get_or_create(id=correction_id)
        if not is_new:
            return Outcome(duplicate=True, not_applied=correction.not_applied)
        try:
            with transaction.atomic(), translation.override(None):
                outcome = change()
        except RefusedError as error:
            if error.refusal not in FINAL_REFUSALS:
                raise
            outcome = Outcome(not_applied=str(error))
        if outcome.not_applied:
            correction.not_applied = outcome.not_applied
            correction.save(force_update=True)
        return outcome
