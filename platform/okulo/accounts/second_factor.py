"""Codes from an authenticator app (RFC 6238), and recovery codes for when it is lost."""

import base64
import secrets
import unicodedata

import pyotp
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from okulo.accounts.models import RecoveryCode, User
from okulo.accounts.refusals import record_refusal
from okulo.accounts.sign_in import GUESSES_ALLOWED, SECOND_FACTOR
from okulo.accounts.throttle import count_attempt
from okulo.audit import log
from okulo.audit.models import Action
from okulo.common.errors import Refusal, RefusedError
from okulo.vault.digests import under_each_key, under_newest_key

RECOVERY_CODES = 10
# The codes of the last step, this one and the next are accepted.
STEPS_ACCEPTED = 3


def secret_from(seed: str) -> str:
    """Derives an app's secret from the seed that a session holds, so the database never sees the secret in clear."""
    return base64.b32encode(bytes.fromhex(under_newest_key("second factor seed", seed.encode()))[:20]).decode()


def provisioning_uri(user: User, secret: str) -> str:
    return pyotp.TOTP(secret).provisioning_uri(user.username, issuer_name="Okulo")


@transaction.atomic
def turn_on(user: User, secret: str, code: str) -> list[str]:
    """Gives a user a second factor, and returns their recovery codes, which are kept only as digests."""
    step = _step_of(secret, code)
    if step is None:
        raise RefusedError(Refusal.second_factor)
    user.seal("totp", secret.encode())
    user.last_totp_step = step
    user.save(update_fields=["sealed_totp", "last_totp_step"])
    codes = ["-".join(secrets.token_hex(2) for _ in range(3)) for _ in range(RECOVERY_CODES)]
    user.recovery_codes.all().delete()
    RecoveryCode.objects.bulk_create(RecoveryCode(user=user, digest=_digests(each)[0]) for each in codes)
    log.record(Action.SECOND_FACTOR_SET, user, subject=user)
    return codes


def check_code(user: User, code: str) -> None:
    """Spends a code from the user's app, or one of their recovery codes, and refuses any other."""
    attempts = count_attempt(SECOND_FACTOR, user.username.casefold(), GUESSES_ALLOWED)
    step = _step_of(user.unseal("totp").decode(), code) if user.has_second_factor else None
    is_fresh = step is not None and _spend_step(user, step)
    if not is_fresh and not _spend_recovery_code(user, code):
        record_refusal(Action.SIGN_IN_REFUSED, user, detail="second factor")
        raise RefusedError(Refusal.second_factor)
    attempts.delete()


def _spend_step(user: User, step: int) -> bool:
    """Notes that a code was used. A last step too far ahead to be accepted now was noted while the clock was wrong."""
    unspent = Q(last_totp_step__lt=step) | Q(last_totp_step__gte=step + STEPS_ACCEPTED)
    return bool(User.objects.filter(unspent, id=user.id).update(last_totp_step=step))


@transaction.atomic
def _spend_recovery_code(user: User, code: str) -> bool:
    spent, _ = user.recovery_codes.filter(digest__in=_digests(code)).delete()
    if spent:
        log.record(Action.RECOVERY_CODE_USED, user, subject=user)
    return bool(spent)


def _step_of(secret: str, code: str) -> int | None:
    totp = pyotp.TOTP(secret)
    now = totp.timecode(timezone.now())
    steps = (now - 1, now, now + 1)
    return next((step for step in steps if pyotp.utils.strings_equal(totp.generate_otp(step), _plain(code))), None)


def _plain(code: str) -> str:
    """Drops spaces and dashes, and turns digits into Western ones, which an Arabic keyboard doesn't type."""
    return "".join(str(unicodedata.digit(char, char)) for char in code.lower() if char.isalnum())


def _digests(code: str) -> list[str]:
    return list(under_each_key("recovery code", _plain(code).encode()))
