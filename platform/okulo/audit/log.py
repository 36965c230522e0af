"""Writes events to the audit chain, and checks it."""

import json
from collections.abc import Iterator, Sequence
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from okulo.audit.models import Action, ChainHead, Event
from okulo.vault import keys
from okulo.vault.durable import write_durably
from okulo.vault.envelope import UnopenableError

SYSTEM = "(system)"
STRANGER = "(not signed in)"
# Names the newest key outside the database, so that whoever has an old one can't take the chain back to it.
NEWEST_KEY_FILE = "audit-key"


def start_chain() -> None:
    if not Event.objects.exists():
        ChainHead.objects.get_or_create(id=1, defaults={"signature": _signature(ChainHead())})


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
    was_signed = _is_signed(head)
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
        event.digest = _digest(event, head.digest, head.key_id)
        events.append(event)
        head.number = event.number
        head.digest = event.digest
        head.key_id = _key_after(event, head.key_id)
    Event.objects.bulk_create(events)
    # A head that was tampered with must stay unsigned, or the next event would hide the damage.
    if was_signed:
        head.signature = _signature(head)
    head.save()


def rotate_key(key_id: str) -> None:
    """Hands the chain on to a new key, by an event under the old one.

    Each digest covers all before it, so from now on the old key can change no event, old or new.
    """
    record(Action.AUDIT_KEY_ROTATED, SYSTEM, subject=key_id)
    transaction.on_commit(lambda: write_durably(keys.folder().path / NEWEST_KEY_FILE, key_id.encode()))


def _key_after(event: Event, key_id: str) -> str:
    return event.subject if event.action == Action.AUDIT_KEY_ROTATED else key_id


def check_chain() -> Iterator[str | None]:
    """Checks each event, and yields what is wrong with it or None, so that progress can be shown."""
    newest_key = keys.folder().read(NEWEST_KEY_FILE).decode()
    head = ChainHead.objects.filter(id=1).first()
    if head is None or not _is_signed(head):
        yield "The audit log's head is missing or was altered."
        return
    number = 0
    digest = ""
    key_id = ""
    keys_used = {key_id}
    for event in Event.objects.filter(number__lte=head.number).order_by("number").iterator():
        if event.number != number + 1:
            yield f"Audit events {number + 1} to {event.number - 1} are missing."
        elif not event.digest or event.digest != _digest(event, digest, key_id):
            yield f"Audit event {event.number} was altered."
        else:
            yield None
        number = event.number
        digest = event.digest
        key_id = _key_after(event, key_id)
        keys_used.add(key_id)
    if (number, digest) != (head.number, head.digest):
        yield f"The audit log ends at event {number}, but should run to {head.number}."
    elif key_id != head.key_id or newest_key not in keys_used:
        yield "The audit log is signed with a key that was replaced. It was altered, or an older copy was put back."


def _digest(event: Event, previous: str, key_id: str) -> str:
    moment = event.at.isoformat(timespec="microseconds")
    fields = [previous, event.number, moment, event.action, event.actor, event.campaign_id, event.subject, event.detail]
    return _keyed("audit event", json.dumps(fields, default=str), key_id)


def _signature(head: ChainHead) -> str:
    return _keyed("audit head", f"{head.number} {head.digest}", head.key_id)


def _is_signed(head: ChainHead) -> bool:
    return bool(head.signature) and head.signature == _signature(head)


def _keyed(purpose: str, text: str, key_id: str) -> str:
    """Gives "" for a key that doesn't exist, which only tampering can have named."""
    try:
        return keys.keyed_digest(purpose, text.encode(), key_id)
    except UnopenableError:
        return ""
