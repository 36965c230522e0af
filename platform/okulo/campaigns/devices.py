"""Device tokens: issued once, stored hashed, revocable."""

from datetime import timedelta
from itertools import chain, count
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import constant_time_compare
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
from okulo.common.typed_codes import make_code, typed_characters
from okulo.vault.keys import keyed_digest

# 60 bits. A thousand guesses a second for a code's whole life would find it once in four billion times.
CODE_LENGTH = 12
LONGEST_STEM = 74
CODE_LIFETIME = timedelta(days=3)
WRONG_CODES_ALLOWED = 20


@transaction.atomic
def enrol(
    actor: User, worker: User, campaign: Campaign, name: str, device_id: UUID | None = None
) -> tuple[Device, str]:
    """Adds a field worker's device, and returns it with its token, which can't be had again."""
    require(worker, Ability.capture, campaign.id)
    if actor != worker:
        require(actor, Ability.administer, campaign.id)
    token = make_token("okulo")
    device = Device.objects.create(
        id=device_id or uuid4(),
        campaign=campaign,
        user=worker,
        name=_free_name(campaign, name or worker.username[:LONGEST_STEM]),
        token_hash=hash_token(token),
    )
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
    code = make_code(CODE_LENGTH)
    membership.enrolment_codes.create(
        code_hash=hash_token(typed_characters(code)), expires_at=timezone.now() + CODE_LIFETIME
    )
    log.record(Action.DEVICE_INVITED, administrator, membership.campaign_id, membership.user)
    return code


def enrol_by_code(code: str, name: str, campaign_id: object = None, attempt: UUID | None = None) -> tuple[Device, str]:
    """Trades a code for a token. A phone with unsent work names its campaign, and another's code is left unspent.

    A phone that lost the answer sends the same `attempt` again, and gets a new token if the first was never used.
    """
    plain = typed_characters(code)
    device_id = UUID(hash_token(f"{plain} {attempt}")[:32]) if attempt else None
    with transaction.atomic():
        # Okulo 0.1 made longer codes, in which case matters.
        unspent = EnrolmentCode.objects.filter(still_good(), code_hash__in=(hash_token(plain), hash_token(code)))
        if found := unspent.select_for_update().first():
            member = found.membership
            if campaign_id not in {None, member.campaign_id}:
                raise RefusedError(Refusal.conflict, _("This code is for another campaign. Send your work first."))
            found.delete()
            return enrol(member.user, member.user, member.campaign, name, device_id)
        unused = Device.objects.live().filter(last_seen_at=None, created_at__gte=timezone.now() - CODE_LIFETIME)
        if device_id and (device := unused.filter(id=device_id).select_for_update().first()):
            return _issue_again(device)
    # Only wrong codes are counted, so strangers can't keep a worker out. A code is too long to guess.
    count_attempt("enrolment code", "", WRONG_CODES_ALLOWED)
    record_refusal(Action.SIGN_IN_REFUSED, log.STRANGER, detail="enrolment code")
    message = _("This code is mistyped, was used already or has expired. Check it, or ask for a new one.")
    raise RefusedError(Refusal.bad_credentials, message)


def _issue_again(device: Device) -> tuple[Device, str]:
    require(device.user, Ability.capture, device.campaign_id)
    token = make_token("okulo")
    device.token_hash = hash_token(token)
    device.save(update_fields=["token_hash"])
    log.record(Action.DEVICE_ENROLLED, device.user, device.campaign_id, device.id, "again")
    return device, token


def authenticate(token: str) -> Device:
    """Finds the device that a token belongs to, if its field worker may still use it."""
    device = Device.objects.select_related("user").filter(token_hash=hash_token(token)).first()
    if device is None:
        raise RefusedError(Refusal.unauthorised)
    if device.revoked_at or not may(device.user, Ability.capture, device.campaign_id):
        record_refusal(Action.ACCESS_REFUSED, device.user, device.campaign_id, device.id, "ended token")
        if not (device.revoked_at or device.user.is_active):
            message = _("Your account is disabled. This phone will go on sending once an administrator enables it.")
            raise RefusedError(Refusal.unauthorised, message, suspended=True)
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


@transaction.atomic
def rename(device: Device, name: str) -> None:
    """Gives a device the name that its own worker chose."""
    if name != device.name:
        device.name = _free_name(device.campaign, name)
        device.save(update_fields=["name"])
        log.record(Action.DEVICE_RENAMED, device.user, device.campaign_id, device.id)


def _free_name(campaign: Campaign, wanted: str) -> str:
    """Numbers a name that another device has, so that an administrator can tell which one to revoke."""
    taken = set(campaign.devices.live().values_list("name", flat=True))
    numbered = (f"{wanted[:LONGEST_STEM]} {number}" for number in count(2))
    return next(name for name in chain([wanted], numbered) if name not in taken)


def mark_of(device: Device) -> str:
    """Gives the proof with which a device marks its work. It opens nothing by itself."""
    return f"{device.id}.{keyed_digest('device mark', device.id.bytes)}"


def maker_of(sender: Device, mark: str) -> Device:
    """Finds the earlier enrolment that made a piece of work. With no true mark of one, the work is the sender's own."""
    try:
        maker_id = UUID(mark.partition(".")[0])
    except ValueError:
        return sender
    if maker_id == sender.id:
        return sender
    earlier = Device.objects.filter(id=maker_id, campaign=sender.campaign_id, created_at__lte=sender.created_at)
    maker = earlier.select_related("user").first()
    return maker if maker and constant_time_compare(mark, mark_of(maker)) else sender
