"""Device tokens: issued once, stored hashed, revocable."""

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
from okulo.campaigns.bearer_tokens import hash_token, make_token, note_seen
from okulo.campaigns.models import Campaign, Device, EnrolmentCode, Membership
from okulo.common.errors import Refusal, RefusedError

CODE_LIFETIME = timedelta(days=3)
WRONG_CODES_ALLOWED = 20


@transaction.atomic
def enrol(actor: User, worker: User, campaign: Campaign, name: str) -> tuple[Device, str]:
    """Adds a field worker's device, and returns it with its token, which can't be had again."""
    require(worker, Ability.capture, campaign.id)
    if actor != worker:
        require(actor, Ability.administer, campaign.id)
    token = make_token("okulo")
    device = Device.objects.create(campaign=campaign, user=worker, name=name, token_hash=hash_token(token))
    log.record(Action.DEVICE_ENROLLED, actor, campaign.id, device.id)
    return device, token


def still_good() -> Q:
    """Matches the codes and invitations that have not expired, nor were given a longer life by a wrong clock."""
    now = timezone.now()
    return Q(expires_at__range=(now, now + CODE_LIFETIME + CLOCK_SKEW))


@transaction.atomic
def make_enrolment_code(administrator: User, membership: Membership) -> str:
    """Makes a code with which a field worker can sign one phone in, with no password."""
    require(administrator, Ability.administer, membership.campaign_id)
    require(membership.user, Ability.capture, membership.campaign_id)
    EnrolmentCode.objects.exclude(still_good()).delete()
    code = secrets.token_urlsafe(24)
    membership.enrolment_codes.create(code_hash=hash_token(code), expires_at=timezone.now() + CODE_LIFETIME)
    log.record(Action.DEVICE_INVITED, administrator, membership.campaign_id, membership.user)
    return code


def enrol_by_code(code: str, name: str, campaign_id: object = None) -> tuple[Device, str]:
    """Trades a code for a token. A phone with unsent work names its campaign, and another's code is left unspent."""
    with transaction.atomic():
        unspent = EnrolmentCode.objects.filter(still_good(), code_hash=hash_token(code))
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
    """Finds the device that a token belongs to, if its field worker may still use it."""
    device = Device.objects.select_related("user").filter(token_hash=hash_token(token)).first()
    if device is None:
        raise RefusedError(Refusal.unauthorised)
    if device.revoked_at or not may(device.user, Ability.capture, device.campaign_id):
        record_refusal(Action.ACCESS_REFUSED, device.user, device.campaign_id, device.id, "ended token")
        raise RefusedError(Refusal.unauthorised)
    note_seen(device)
    return device


@transaction.atomic
def revoke(actor: User, device: Device) -> None:
    """Ends a device's token for good."""
    if actor != device.user:
        require(actor, Ability.administer, device.campaign_id)
    if Device.objects.filter(id=device.id).revoke():
        log.record(Action.DEVICE_REVOKED, actor, device.campaign_id, device.id)
