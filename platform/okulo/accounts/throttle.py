from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from okulo.accounts.models import Attempt
from okulo.errors import Refusal, RefusedError
from okulo.vault.keys import keyed_digest

WINDOW = timedelta(minutes=15)


def count_attempt(purpose: str, subject: str, allowed: int) -> QuerySet[Attempt]:
    """Call before the check and outside its transaction, so that guesses sent at once can't slip under the limit.

    Returns the subject's attempts, for a success to delete.
    """
    digest = keyed_digest(purpose, subject.encode())
    Attempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()
    attempt, attempts = Attempt.objects.create(digest=digest), Attempt.objects.filter(digest=digest)
    if attempts.count() > allowed:
        attempt.delete()
        raise RefusedError(Refusal.throttled)
    return attempts
