"""Locks the keys. From the dashboard that is done only once a recovery sheet can open them again."""

import os

from django.conf import settings
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.backups import recovery
from okulo.campaigns.access import require_running_the_server
from okulo.common.errors import OperatorError, Refusal, RefusedError
from okulo.vault import key_store, keys
from okulo.vault.key_folder import SECRET_VARIABLE, SHORTEST_PASSPHRASE, Way


def ways_on_offer() -> list[Way]:
    """Lists what can be chosen in the dashboard. A server's workers start apart from it, and need the secret first."""
    if settings.REDIS_URL:
        return [Way.PASSPHRASE] if keys.folder().is_locked else []
    return [Way.KEY_STORE, Way.PASSPHRASE] if key_store.is_available() else [Way.PASSPHRASE]


def protect_keys(user: User, way: Way, passphrase: str = "") -> None:
    require_running_the_server(user)
    if way not in ways_on_offer() or (way == Way.PASSPHRASE and len(passphrase) < SHORTEST_PASSPHRASE):
        raise RefusedError(Refusal.invalid)
    if not recovery.kept_sheet():
        raise RefusedError(Refusal.conflict, _("Print the recovery sheet first."))
    keys.check_keys_present()
    keys.folder().protect(passphrase if way == Way.PASSPHRASE else None, recovery.key_in_use())
    log.record(Action.KEYS_PROTECTED, user, detail=way)


def lock_as_the_environment_asks() -> None:
    """Locks unprotected keys under the server's secret, if it has one, and finishes a locking that was interrupted."""
    folder = keys.folder()
    secret = os.environ.get(SECRET_VARIABLE)
    if secret and not folder.is_locked:
        folder.protect(checked_secret(secret), recovery.key_in_use())
        log.record(Action.KEYS_PROTECTED, log.SYSTEM, detail=SECRET_VARIABLE)
    folder.encrypt_plain_files()


def checked_secret(secret: str) -> str:
    if len(secret) < SHORTEST_PASSPHRASE:
        raise OperatorError(f"{SECRET_VARIABLE} must have at least {SHORTEST_PASSPHRASE} characters.")
    return secret
