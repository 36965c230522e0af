"""Taking in a photograph: its file is made durable first, then recorded together with its job."""

import secrets
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db import transaction

from okulo.audit import log
from okulo.audit.models import Action
from okulo.common.errors import Refusal, RefusedError
from okulo.screening.intake import Sender, drop_skip
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, DeletedCapture, Visit
from okulo.screening.signals import Change, announce_visit_change, capture_received
from okulo.vault import store
from okulo.vault.keys import keyed_digest
from okulo.vault.models import PendingDeletion


@dataclass(frozen=True)
class Arrival:
    """A picture as its sender gave it."""

    id: UUID
    visit_id: UUID
    image: bytes
    eye: str
    field: str = ""
    bulk: bool = False

    @cached_property
    def image_digest(self) -> str:
        return keyed_digest("image", self.image)

    @property
    def content_digest(self) -> str:
        return keyed_digest("capture", f"{self.visit_id} {self.eye} {self.image_digest}".encode())

    def stage(self) -> PendingDeletion:
        # A name of its own, so that a rival upload of the same id can't overwrite an acknowledged file.
        return store.stage(f"uploads/{self.id.hex[:2]}/{self.id}-{secrets.token_hex(4)}.sealed", self.image)


def receive_capture(sender: Sender, visit: Visit, arrival: Arrival) -> bool:
    """Adds a picture to a visit. Returns whether the server already had it.

    A photograph that was erased or deleted here is acknowledged and dropped, so that the phone deletes it too.
    """
    capture = Capture.objects.filter(id=arrival.id).first()
    created = False
    if capture is None and not visit.erased:
        staged = arrival.stage()
        with transaction.atomic():
            capture, created = record_capture(sender, lock_visit(visit), arrival, staged)
    if capture and not visit.erased and capture.content_digest != arrival.content_digest:
        raise RefusedError(Refusal.conflict)
    return not created


def record_capture(
    sender: Sender, visit: Visit, arrival: Arrival, staged: PendingDeletion
) -> tuple[Capture | None, bool]:
    """Records a staged picture in a locked visit. Returns the capture that has this id, and whether it is new."""
    fields = {name: getattr(arrival, name) for name in ("eye", "field", "content_digest", "image_digest")}
    capture = None
    created = False
    if not visit.erased and not DeletedCapture.objects.filter(id=arrival.id).exists():
        capture, created = Capture.objects.get_or_create(
            id=arrival.id, defaults=fields | {"visit": visit, "upload": staged.name}
        )
    if capture and created:
        store.commit(staged)
        drop_skip(visit, capture.eye)
        capture_received.send(Capture, capture=capture, bulk=arrival.bulk)
        announce_visit_change(visit, Change.PICTURES)
        log.record(Action.CAPTURE_RECEIVED, sender.user, visit.campaign_id, visit.id, f"capture {capture.id}")
    else:
        transaction.on_commit(lambda: store.delete_pending([staged]), robust=True)
    return capture, created
