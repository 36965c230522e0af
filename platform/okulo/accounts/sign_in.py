"""Checking a password, the same way for the dashboard and for phones."""

from django.contrib.auth.backends import ModelBackend

from okulo.accounts.models import User
from okulo.accounts.throttle import count_attempt
from okulo.audit import log
from okulo.audit.models import Action
from okulo.errors import Refusal, RefusedError

GUESSES_ALLOWED = 10


def check_password(username: str, password: str) -> User:
    attempts = count_attempt("sign-in name", username.casefold(), GUESSES_ALLOWED)
    user = ModelBackend().authenticate(None, username, password)
    if user is None:
        log.record(Action.SIGN_IN_REFUSED, User.objects.filter(username__iexact=username).first() or log.STRANGER)
        raise RefusedError(Refusal.bad_credentials)
    attempts.delete()
    return user
