"""Looks after the recovery key, which opens the backups and the locked keys, and is kept on a printed sheet."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.backups.models import Plan, RecoverySheet
from okulo.campaigns.access import require_running_the_server
from okulo.common.errors import Refusal, RefusedError
from okulo.vault import keys, recovery_key

# The server has the key too, so that backups need nobody. A new one waits apart until its sheet has been printed.
IN_USE = "recovery.secret"
WAITING = "recovery-next.secret"


def key_in_use() -> str:
    """Returns the recovery key, or "" if there is none yet."""
    return keys.folder().read(IN_USE).decode()


def key_for_backups() -> str:
    """Returns the recovery key. If there is none, it makes one that has no sheet yet."""
    if not (keys.folder().path / IN_USE).exists() and not RecoverySheet.objects.exclude(kept_at=None).exists():
        keys.folder().write(IN_USE, recovery_key.generate().encode())
    if not key_in_use():
        raise keys.KeysMissingError(f"keys/{IN_USE} is missing. Put it back, or make a new recovery sheet.")
    return key_in_use()


def kept_sheet() -> RecoverySheet | None:
    """Finds the sheet of the key in use, if someone has shown that they hold it."""
    return RecoverySheet.objects.filter(number=recovery_key.sheet_number(key_in_use()), kept_at__isnull=False).first()


def waiting_key() -> str:
    """Returns a key whose sheet has yet to be confirmed, or "" if there is none."""
    return keys.folder().read(WAITING).decode() or ("" if kept_sheet() else key_in_use())


def begin_new_sheet(user: User) -> None:
    """Makes a new key, which changes nothing until its sheet is confirmed."""
    require_running_the_server(user)
    keys.folder().write(WAITING, recovery_key.generate().encode())


def abandon_new_sheet(user: User) -> None:
    require_running_the_server(user)
    (keys.folder().path / WAITING).unlink(missing_ok=True)


def key_to_print(user: User) -> str:
    """Gives the key that awaits its sheet, or else the one in use."""
    require_running_the_server(user)
    if not waiting_key() and not key_in_use():
        begin_new_sheet(user)
    key = waiting_key() or key_in_use()
    log.record(Action.SHEET_VIEWED, user, subject=recovery_key.sheet_number(key))
    return key


@transaction.atomic
def confirm_sheet(user: User, typed: str) -> None:
    """Puts the waiting key to use, once someone has typed it in from paper."""
    require_running_the_server(user)
    key = waiting_key() or key_in_use()
    if not key or recovery_key.plain(typed) != key:
        raise RefusedError(Refusal.invalid, _("That is not the key on the sheet. Check each letter, or show it again."))
    number = recovery_key.sheet_number(key)
    now = timezone.now()
    if key_in_use() not in {"", key}:
        RecoverySheet.objects.update_or_create(
            number=recovery_key.sheet_number(key_in_use()), defaults={"replaced_at": now}
        )
        # Until there is a backup under the new key, the new sheet restores nothing.
        Plan.objects.update(is_asked_for=True)
    RecoverySheet.objects.update_or_create(number=number, defaults={"kept_at": now, "replaced_at": None})
    log.record(Action.SHEET_KEPT, user, subject=number)
    keys.folder().admit_recovery_key(key)
    keys.folder().write(IN_USE, key.encode())
    (keys.folder().path / WAITING).unlink(missing_ok=True)
