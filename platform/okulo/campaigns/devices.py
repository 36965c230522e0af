"""Device tokens: issued once, stored hashed, revocable."""

import hashlib
import secrets

from django.db import transaction
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, require
from okulo.campaigns.models import Campaign, Device
from okulo.errors import Refusal, RefusedError


@transaction.atomic
def enrol(actor: User, worker: User, campaign: Campaign, name: str) -> tuple[Device, str]:
    require(worker, Ability.capture, campaign.id)
    if actor != worker:
        require(actor, Ability.administer, campaign.id)
    # The prefix keeps a token from starting with a dash, which a command line would take for an option.
    token = f"okulo_{secrets.token_urlsafe(32)}"
    device = Device.objects.create(campaign=campaign, user=worker, name=name, token_hash=_hash(token))
    log.record(Action.DEVICE_ENROLLED, actor, campaign.id, device.id)
    return device, token


def authenticate(token: str) -> Device:
    device = Device.objects.select_related("user", "campaign").filter(token_hash=_hash(token)).first()
    if device is None:
        raise RefusedError(Refusal.unauthorised)
    if device.revoked_at or not campaigns_for(device.user, Ability.capture).filter(id=device.campaign_id).exists():
        log.record(Action.ACCESS_REFUSED, device.user, device.campaign_id, device.id)
        raise RefusedError(Refusal.unauthorised)
    return device


@transaction.atomic
def revoke(actor: User, device: Device) -> None:
    if actor != device.user:
        require(actor, Ability.administer, device.campaign_id)
    if Device.objects.filter(id=device.id, revoked_at=None).update(revoked_at=timezone.now()):
        log.record(Action.DEVICE_REVOKED, actor, device.campaign_id, device.id)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
