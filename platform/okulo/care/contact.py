"""Reaching a patient or their hospital by hand: the contact details, and the record that a letter was made."""

from typing import Any

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.care.models import NextStep
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import lock_person, readable_identity, refuse_if_erased
from okulo.people.models import Person


def lock_step(user: User, person: Person) -> NextStep:
    """Locks a person, and gives their next step if the user may act on it. Call in a transaction."""
    person = lock_person(person.id)
    step = NextStep.objects.visible_to(user).filter(person=person).select_related("person__campaign").first()
    if step is None:
        raise RefusedError(Refusal.forbidden)
    refuse_if_erased(person)
    return step


@transaction.atomic
def open_contact(user: User, person: Person) -> dict[str, Any]:
    """Gives a person's identity to someone who acts on their next step, and records that."""
    step = lock_step(user, person)
    log.record(Action.IDENTITY_VIEWED, user, step.campaign_id, step.person_id)
    return readable_identity(step.person)
