"""Taking in what a device sends. Devices choose the ids, so anything may safely be sent again.

Each function returns whether the server already had what was sent.
"""

import json
import secrets
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Device
from okulo.errors import Refusal, RefusedError
from okulo.screening.broker import wake_worker
from okulo.screening.identity import seal_identity
from okulo.screening.models import Capture, Job, Participant, Visit
from okulo.screening.priority import LONGEST_WAIT, lock_visit, reprioritise
from okulo.vault import store
from okulo.vault.keys import keyed_digest


@transaction.atomic
def start_visit(
    device: Device,
    visit_id: UUID,
    *,
    participant_id: UUID,
    identity: Mapping[str, object],
    consent: str,
    captured_at: datetime,
) -> bool:
    content = json.dumps([device.campaign_id, participant_id, identity, consent], default=str, sort_keys=True)
    digest = keyed_digest("visit", content.encode())
    participant, registered = Participant.objects.get_or_create(
        id=participant_id,
        defaults={"campaign": device.campaign, "sealed_identity": seal_identity(participant_id, identity)},
    )
    visit, created = Visit.objects.get_or_create(
        id=visit_id,
        defaults={
            "campaign": device.campaign,
            "participant": participant,
            "device": device,
            "consent": consent,
            "content_digest": digest,
            "captured_at": captured_at,
            "ready_at": timezone.now() + LONGEST_WAIT,
        },
    )
    if visit.content_digest != digest or participant.campaign_id != device.campaign_id:
        raise RefusedError(Refusal.conflict)
    if registered:
        log.record(Action.PARTICIPANT_REGISTERED, device.user, device.campaign_id, participant.id)
    if created:
        log.record(Action.VISIT_STARTED, device.user, device.campaign_id, visit.id, f"participant {participant.id}")
    return not created


def receive_capture(device: Device, visit: Visit, capture_id: UUID, eye: str, image: bytes) -> bool:
    image_digest = keyed_digest("image", image)
    digest = keyed_digest("capture", f"{visit.id} {eye} {image_digest}".encode())
    capture, created = Capture.objects.filter(id=capture_id).first(), False
    if capture is None:
        # A name of its own, so that a rival upload of the same id can't overwrite an acknowledged file.
        name = f"uploads/{capture_id.hex[:2]}/{capture_id}-{secrets.token_hex(4)}.sealed"
        store.put(name, image)
        fields = {"eye": eye, "content_digest": digest, "image_digest": image_digest, "upload": name}
        capture, created = _commit_capture(device, visit, capture_id, fields)
        if not created:
            store.delete(name)
    if capture.content_digest != digest:
        raise RefusedError(Refusal.conflict)
    return not created


@transaction.atomic
def _commit_capture(device: Device, visit: Visit, capture_id: UUID, fields: dict[str, str]) -> tuple[Capture, bool]:
    visit = lock_visit(visit)
    capture, created = Capture.objects.get_or_create(id=capture_id, defaults={"visit": visit, **fields})
    if created:
        Job.objects.create(capture=capture, due_at=timezone.now())
        reprioritise(visit, news=True)
        log.record(Action.CAPTURE_RECEIVED, device.user, visit.campaign_id, visit.id, f"capture {capture.id}")
        transaction.on_commit(partial(wake_worker, capture.id))
    return capture, created


@transaction.atomic
def finish_visit(device: Device, visit: Visit, absent_eyes: list[str]) -> bool:
    visit, absent_eyes = lock_visit(visit), sorted(set(absent_eyes))
    news = visit.absent_eyes != absent_eyes
    if visit.finished and not news:
        return True
    visit.finished, visit.absent_eyes = True, absent_eyes
    reprioritise(visit, news=news)
    log.record(Action.VISIT_FINISHED, device.user, visit.campaign_id, visit.id)
    return False
