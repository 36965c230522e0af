"""Limits on how often something may be tried."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from okulo.accounts.models import Attempt
from okulo.common.errors import Refusal, RefusedError
from okulo.vault.digests import under_newest_key

WINDOW = timedelta(minutes=15)
# Two servers' clocks may differ by this much. A time further ahead was written while the clock was wrong.
CLOCK_SKEW = timedelta(minutes=1)


def count_attempt(purpose: str, subject: str, allowed: int) -> QuerySet[Attempt]:
    """Counts one try, refuses it if it is one too many, and returns the subject's attempts for a success to delete.

    Call it before the check and outside its transaction, so that guesses sent at once can't slip under the limit.
    """
    digest = under_newest_key(purpose, subject.encode())
    now = timezone.now()
    Attempt.objects.filter(Q(at__lt=now - WINDOW) | Q(at__gt=now + CLOCK_SKEW)).delete()
    attempt = Attempt.objects.create(digest=digest)
    attempts = Attempt.objects.filter(digest=digest)
    if attempts.count() > allowed:
        attempt.delete()
        raise RefusedError(Refusal.throttled)
    return attempts


def forget_attempts(purpose: str, subject: str) -> None:
    """Lifts the lock that too many attempts have put on a subject."""
    Attempt.objects.filter(digest=under_newest_key(purpose, subject.encode())).delete()
