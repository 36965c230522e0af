"""What the tokens of devices and of staff have in common: each is shown once, and stored as a hash."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from okulo.campaigns.models import Bearer

SEEN_TO_WITHIN = timedelta(minutes=10)


def make_token(prefix: str) -> str:
    """Makes a secret. The prefix keeps it from starting with a dash, which a command line would take for an option."""
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def note_seen(bearer: Bearer) -> None:
    """Records when a token was last used, roughly, so that most requests write nothing."""
    now = timezone.now()
    if not bearer.last_seen_at or abs(now - bearer.last_seen_at) > SEEN_TO_WITHIN:
        bearer.last_seen_at = now
        bearer.save(update_fields=["last_seen_at"])
