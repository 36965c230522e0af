"""Checking a password, the same way for the dashboard and for phones."""

from datetime import timedelta

from django.contrib.auth.backends import ModelBackend
from django.utils import timezone

from okulo.accounts.models import SignInAttempt, User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.errors import Refusal, RefusedError
from okulo.vault.keys import keyed_digest

ATTEMPTS_ALLOWED = 10
ATTEMPT_WINDOW = timedelta(minutes=15)


def check_password(username: str, password: str) -> User:
    digest = keyed_digest("sign-in name", username.casefold().encode())
    SignInAttempt.objects.filter(at__lt=timezone.now() - ATTEMPT_WINDOW).delete()
    attempts = SignInAttempt.objects.filter(name_digest=digest)
    # Counted before the slow check, so that guesses sent at once can't all slip under the limit.
    attempt = SignInAttempt.objects.create(name_digest=digest)
    if attempts.count() > ATTEMPTS_ALLOWED:
        attempt.delete()
        raise RefusedError(Refusal.throttled)
    user = ModelBackend().authenticate(None, username, password)
    if user is None:
        log.record(Action.SIGN_IN_REFUSED, User.objects.filter(username__iexact=username).first() or log.STRANGER)
        raise RefusedError(Refusal.bad_credentials)
    attempts.delete()
    return user
