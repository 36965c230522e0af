"""Writes events to the audit chain, and checks it."""

import json
from collections.abc import Iterator, Sequence
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from okulo.audit.models import Action, ChainHead, Event
from okulo.vault.keys import keyed_digest

SYSTEM = "(system)"
STRANGER = "(not signed in)"


def start_chain() -> None:
    if not Event.objects.exists():
        ChainHead.objects.get_or_create(id=1, defaults={"signature": _signature(0, "")})


def record(
    action: Action, actor: object, campaign_id: UUID | None = None, subject: object = "", detail: str = ""
) -> None:
    """Adds an event to the chain.

    Call it in the change's own transaction, after its other locks, because this one is held until commit.
    """
    record_each(action, actor, [(campaign_id, subject)], detail)


@transaction.atomic(savepoint=False)
def record_each(
    action: Action, actor: object, subjects: Sequence[tuple[UUID | None, object]], detail: str = ""
) -> None:
    """Does what `record` does for each of many subjects, given with their campaigns, in one go."""
    if not subjects:
        return
    head = ChainHead.objects.select_for_update().get(id=1)
    was_signed = head.signature == _signature(head.number, head.digest)
    events = []
    for campaign_id, subject in subjects:
        event = Event(
            number=head.number + 1,
            at=timezone.now(),
            action=action,
            actor=str(actor),
            campaign_id=campaign_id,
            subject=str(subject)[:200],
            detail=detail,
        )
        event.digest = _digest(event, head.digest)
        events.append(event)
        head.number = event.number
        head.digest = event.digest
    Event.objects.bulk_create(events)
    # A head that was tampered with must stay unsigned, or the next event would hide the damage.
    if was_signed:
        head.signature = _signature(head.number, head.digest)
    head.save()


def check_chain() -> Iterator[str | None]:
    """Checks each event, and yields what is wrong with it or None, so that progress can be shown."""
    head = ChainHead.objects.filter(id=1).first()
    if head is None or head.signature != _signature(head.number, head.digest):
        yield "The audit log's head is missing or was altered."
        return
    number = 0
    digest = ""
    for event in Event.objects.filter(number__lte=head.number).order_by("number").iterator():
        if event.number != number + 1:
            yield f"Audit events {number + 1} to {event.number - 1} are missing."
        elif event.digest != _digest(event, digest):
            yield f"Audit event {event.number} was altered."
        else:
            yield None
        number = event.number
        digest = event.digest
    if (number, digest) != (head.number, head.digest):
        yield f"The audit log ends at event {number}, but should run to {head.number}."


def _digest(event: Event, previous: str) -> str:
    moment = event.at.isoformat(timespec="microseconds")
    fields = [previous, event.number, moment, event.action, event.actor, event.campaign_id, event.subject, event.detail]
    return keyed_digest("audit event", json.dumps(fields, default=str).encode())


def _signature(number: int, digest: str) -> str:
    return keyed_digest("audit head", f"{number} {digest}".encode())
