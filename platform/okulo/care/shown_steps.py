"""A person's next step as one user may be told it."""

from collections.abc import Sequence
from uuid import UUID

from django.utils import timezone

from okulo.accounts.models import User
from okulo.campaigns.protocols import present_protocol
from okulo.care.models import NextStep
from okulo.clinical.reasons import AWAITING_GRADE
from okulo.people.models import Person


def steps_shown_to(user: User, people: Sequence[Person]) -> dict[UUID, NextStep | None]:
    """Gives the same as `step_shown_to` for several people, by their ids, in a few queries."""
    steps = NextStep.objects.filter(person__in=people).visible_to(user).select_related("facility").in_bulk()
    return {person.id: steps.get(person.id) or step_shown_to(user, person) for person in people}


def step_shown_to(user: User, person: Person) -> NextStep | None:
    """Gives a person's next step, or None to a user who may not know it.

    A reader who has yet to read the case gets, unsaved, the step that it had before anyone read it. So they can't tell
    from the answer whether the first reader found anything.
    """
    steps = NextStep.objects.filter(person=person).select_related("facility", "visit")
    if step := steps.visible_to(user).first():
        return step
    hidden = steps.hidden_from(user).first()
    if hidden is None or hidden.visit is None:
        return None
    waiting = present_protocol(person.campaign).apply(AWAITING_GRADE, timezone.localdate(hidden.visit.captured_at))
    return NextStep(
        person_id=person.id,
        kind=waiting.kind,
        reason=waiting.reason.name,
        due_on=waiting.due_on,
        protocol_version=waiting.version,
    )
