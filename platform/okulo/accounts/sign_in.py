"""Checking a password, the same way for the dashboard and for phones."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.models import Session
from django.db.models import Q
from django.utils import timezone

from okulo.accounts.models import User
from okulo.accounts.refusals import record_refusal
from okulo.accounts.throttle import CLOCK_SKEW, count_attempt
from okulo.audit import log
from okulo.audit.models import Action
from okulo.common.errors import Refusal, RefusedError

GUESSES_ALLOWED = 10
# What a user can be locked out of by guessing.
SIGN_IN = "sign-in name"
SECOND_FACTOR = "second factor"
PASSWORD_CHANGE = "password change"  # noqa: S105 - a throttle's name


def check_password(username: str, password: str) -> User:
    """Finds the active user who has this name and password. Wrong guesses are counted and audited."""
    attempts = count_attempt(SIGN_IN, username.casefold(), GUESSES_ALLOWED)
    user = ModelBackend().authenticate(None, username, password)
    if user is None:
        record_refusal(Action.SIGN_IN_REFUSED, User.objects.filter(username__iexact=username).first() or log.STRANGER)
        raise RefusedError(Refusal.bad_credentials)
    attempts.delete()
    forget_expired_sessions()
    return user


def forget_expired_sessions() -> None:
    """Deletes the sessions that have ended, and any that a wrong clock made last too long."""
    now = timezone.now()
    latest = now + timedelta(seconds=settings.SESSION_COOKIE_AGE) + CLOCK_SKEW
    Session.objects.filter(Q(expire_date__lt=now) | Q(expire_date__gt=latest)).delete()
