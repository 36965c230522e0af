"""Says where backups go and when one is due, and keeps the record of how each went."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import httpx
from django.conf import settings
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.backups import recovery
from okulo.backups.errors import BackupError
from okulo.backups.incremental import Increment, Made
from okulo.backups.models import AtAPlace, Backup, Plan
from okulo.backups.places import NOT_THERE, Bucket, Folder, Place
from okulo.backups.repository import Repository
from okulo.campaigns.access import Ability, require_anywhere, require_running_the_server
from okulo.common import addresses
from okulo.common.errors import Refusal, RefusedError
from okulo.common.wording import translatable, translate
from okulo.vault.store import StoreUnavailableError
from okulo.vault.turns import Turn

# One at a time, since pruning would delete the packs of a backup that is unfinished.
TURN = Turn("backup", "Another backup, or its test, is running.")
RETRY_AFTER = timedelta(minutes=30)
# How long a command may take to start.
STARTING_FOR = timedelta(seconds=30)
BACKUPS_REMEMBERED = 200
UNFINISHED = translatable("It was stopped before it had finished.")
UNREACHABLE = translatable("The place for backups can't be used. Check that it is connected and has room.")


def set_plan(user: User, place: Place, hours: int) -> None:
    """Tries a place, and has backups made there from now on, beginning at once."""
    require_running_the_server(user)
    if not recovery.kept_sheet():
        raise RefusedError(Refusal.conflict, translatable("Print the recovery sheet first."))
    try:
        with reaching_the_place():
            if isinstance(place, Folder):
                _check_folder(place)
            _try_out(guarded(place))
    except BackupError as error:
        raise RefusedError(Refusal.invalid, f"{translate(error.sentence)} {error.detail}".strip()) from error
    with transaction.atomic():
        Plan.objects.all().delete()
        plan = Plan(hours=hours, is_asked_for=True)
        plan.set_place(place)
        plan.save()
        log.record(Action.BACKUP_PLANNED, user, detail=f"{place}, hours = {hours}")


def _try_out(place: Place) -> None:
    """Does each thing that a backup will do, so that a missing right shows now."""
    place.prepare()
    place.write("trial", b"trial")
    place.sizes("none/")
    place.read("trial")
    place.delete("trial")


def _check_folder(folder: Folder) -> None:
    path = Path(folder.path)
    if not path.is_absolute() or not path.is_dir():
        raise BackupError(translatable("There is no such folder. Give its whole path, and plug in any disk."))
    if path.resolve().is_relative_to(settings.DATA_FOLDER):
        raise BackupError(translatable("That is inside Okulo's own data folder. Choose another disk."))


def refuse_unplugged(place: Place) -> None:
    """Refuses a folder that has held backups and has lost its mark, as a mount point does without its disk."""
    if not isinstance(place, Folder) or place.root.is_dir():
        return
    used = (work.place for work in (*Plan.objects.all(), *Backup.objects.all()))
    if any(isinstance(each, Folder) and each.root.resolve() == place.root.resolve() for each in used):
        raise BackupError(NOT_THERE, f"To begin on a new disk, make the folder {place.root} first.")


def guarded(place: Place) -> Place:
    """Refuses a typed address that leads into the server's own network, and gives the place to connect to.

    Without TLS that is the number which was checked. With it, the name's certificate keeps any other host out.
    """
    if not isinstance(place, Bucket) or not place.endpoint:
        return place
    try:
        url = httpx.URL(place.endpoint)
        uses_tls = url.scheme == "https"
        port = url.port or (443 if uses_tls else 80)
        number = addresses.resolve(url.raw_host.decode(), port, settings.GATEWAY_NETWORKS, uses_tls=uses_tls)
    except (addresses.ForbiddenAddressError, httpx.InvalidURL) as error:
        raise BackupError(addresses.FORBIDDEN) from error
    return place if uses_tls else replace(place, endpoint=str(url.copy_with(host=number)))


def shares_the_datas_disk(place: Place) -> bool:
    is_there = isinstance(place, Folder) and place.root.is_dir()
    return is_there and Path(str(place)).stat().st_dev == Path(settings.DATA_FOLDER).stat().st_dev


@transaction.atomic
def ask_for_backup(user: User) -> None:
    require_anywhere(user, Ability.administer)
    if not Plan.objects.update(is_asked_for=True):
        raise RefusedError(Refusal.conflict, translatable("Choose where backups go first."))
    log.record(Action.BACKUP_ASKED, user)


def due_plan() -> Plan | None:
    """Finds the plan if a backup is due. After a failure that is soon, and after a night switched off it is at once."""
    plan = Plan.objects.first()
    if plan is None or plan.is_asked_for:
        return plan
    newest = Backup.objects.first()
    has_failed = plan.failure or (newest and newest.failure)
    wait = RETRY_AFTER if has_failed else timedelta(hours=plan.hours)
    return plan if plan.hours and not _is_within(plan.tried_at, wait) else None


def untested_backup() -> Backup | None:
    newest = Backup.objects.first()
    return newest if newest and newest.tried_at is None else None


def _is_within(moment: datetime | None, age: timedelta) -> bool:
    return moment is not None and abs(timezone.now() - moment) < age


def note_start(work: AtAPlace) -> None:
    """Records a failure beforehand, since a process that is killed can record none."""
    _note(work, tried_at=timezone.now(), failure=UNFINISHED, failure_detail="")
    if isinstance(work, Plan):
        _note(work, is_asked_for=False)


def _note(work: AtAPlace, **columns: object) -> None:
    type(work)._default_manager.filter(pk=work.pk).update(**columns)


@contextmanager
def attempt(work: AtAPlace) -> Iterator[None]:
    """Records that some work began, and how it ended."""
    note_start(work)
    try:
        with reaching_the_place():
            yield
    except BackupError as error:
        _note(work, failure=error.sentence, failure_detail=error.detail)
        raise
    except Exception as error:
        _note(work, failure_detail=str(error)[:500])
        raise
    _note(work, failure="", failure_detail="")


@contextmanager
def reaching_the_place() -> Iterator[None]:
    try:
        yield
    except StoreUnavailableError as error:
        raise BackupError(translatable("The image store can't be read."), error) from error
    except OSError as error:
        raise BackupError(UNREACHABLE, error) from error


def failed_work() -> AtAPlace | None:
    """Finds the plan if its last backup failed, or else the newest backup if its test did."""
    for work in (Plan.objects.first(), Backup.objects.first()):
        if work and work.failure:
            may_be_running = work.failure == UNFINISHED and not work.failure_detail
            if not (may_be_running and (_is_within(work.tried_at, STARTING_FOR) or TURN.is_taken())):
                return work
    return None


def is_under_way() -> bool:
    """Says whether a backup or its test is running, or is about to."""
    plan = Plan.objects.first()
    has_begun = any(work and work.failure for work in (plan, Backup.objects.first())) and not failed_work()
    return bool(plan and plan.is_asked_for) or has_begun or bool(untested_backup()) or TURN.is_taken()


def back_up(place: Place, passphrase: str = "") -> Made:
    """Makes a backup, and leaves it to be tested. Call it with the turn."""
    repository = Repository(place, recovery.key_for_backups())
    if passphrase:
        repository.admit(passphrase)
    made = Increment(repository).make()
    serial = Backup.objects.aggregate(last=Max("serial", default=0))["last"] + 1
    backup = Backup(
        serial=serial,
        number=made.snapshot.number,
        sheet=repository.sheet,
        made_at=made.snapshot.made_at,
        added_bytes=made.added_bytes,
        problems=len(made.problems),
    )
    backup.set_place(place)
    backup.save()
    old = Backup.objects.filter(serial__lte=serial - BACKUPS_REMEMBERED)
    old.exclude(id__in=list(Backup.objects.good().values_list("id", flat=True)[:1])).delete()
    return made
