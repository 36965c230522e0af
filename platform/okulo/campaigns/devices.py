"""Device tokens: issued once, stored hashed, revocable."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.accounts.refusals import record_refusal
from okulo.accounts.throttle import CLOCK_SKEW, count_attempt
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may, require
from okulo.campaigns.models import Campaign, Device, EnrolmentCode, Membership
from okulo.common.errors import Refusal, RefusedError

CODE_LIFETIME = timedelta(days=3)
SEEN_TO_WITHIN = timedelta(minutes=10)
WRONG_CODES_ALLOWED = 20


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


def still_good() -> Q:
    """Matches the codes and invitations that have not expired, nor were given a longer life by a wrong clock."""
    now = timezone.now()
    return Q(expires_at__range=(now, now + CODE_LIFETIME + CLOCK_SKEW))


@transaction.atomic
def make_enrolment_code(administrator: User, membership: Membership) -> str:
    require(administrator, Ability.administer, membership.campaign_id)
    require(membership.user, Ability.capture, membership.campaign_id)
    EnrolmentCode.objects.exclude(still_good()).delete()
    code = secrets.token_urlsafe(24)
    membership.enrolment_codes.create(code_hash=_hash(code), expires_at=timezone.now() + CODE_LIFETIME)
    log.record(Action.DEVICE_INVITED, administrator, membership.campaign_id, membership.user)
    return code


def enrol_by_code(code: str, name: str, campaign_id: object = None) -> tuple[Device, str]:
    """A phone with unsent work names its campaign, and a code for any other is left unspent."""
    with transaction.atomic():
        unspent = EnrolmentCode.objects.filter(still_good(), code_hash=_hash(code))
        if found := unspent.select_for_update().first():
            member = found.membership
            if campaign_id not in {None, member.campaign_id}:
                raise RefusedError(Refusal.conflict, _("This code is for another campaign. Send your work first."))
            found.delete()
            return enrol(member.user, member.user, member.campaign, name)
    # Only wrong codes are counted, so strangers can't keep a worker out. A code is too long to guess.
    count_attempt("enrolment code", "", WRONG_CODES_ALLOWED)
    record_refusal(Action.SIGN_IN_REFUSED, log.STRANGER, detail="enrolment code")
    raise RefusedError(Refusal.bad_credentials, _("This link was used already or has expired. Ask for a new one."))


def authenticate(token: str) -> Device:
    device = Device.objects.select_related("user").filter(token_hash=_hash(token)).first()
    if device is None:
        raise RefusedError(Refusal.unauthorised)
    if device.revoked_at or not may(device.user, Ability.capture, device.campaign_id):
        record_refusal(Action.ACCESS_REFUSED, device.user, device.campaign_id, device.id, "ended token")
        raise RefusedError(Refusal.unauthorised)
    if not device.last_seen_at or abs(timezone.now() - device.last_seen_at) > SEEN_TO_WITHIN:
        Device.objects.filter(id=device.id).update(last_seen_at=timezone.now())
    return device


@transaction.atomic
def revoke(actor: User, device: Device) -> None:
    if actor != device.user:
        require(actor, Ability.administer, device.campaign_id)
    if Device.objects.filter(id=device.id, revoked_at=None).update(revoked_at=timezone.now()):
        log.record(Action.DEVICE_REVOKED, actor, device.campaign_id, device.id)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
