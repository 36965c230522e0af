"""Tests a backup by restoring it. Only one that passes counts as good, and lets older ones be deleted."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.backups import planning, pruning, recovery
from okulo.backups.errors import BackupError
from okulo.backups.incremental import SUSPECTS
from okulo.backups.models import Backup, RecoverySheet
from okulo.backups.places import described
from okulo.backups.repository import Catalogue, DamagedError, Repository, Snapshot, written_for
from okulo.campaigns import server_clock
from okulo.common.wording import translatable
from okulo.ops import trial_restore
from okulo.ops.installation import LAST_SAFETY_COPY

# The note of the newest backup that has passed at a place.
TESTED = "tested"
OLD_PACKS_A_TEST = 8
# Restored and indexed, tables take up to this many times their room in a backup.
GROWTH = 8
SPARE_BYTES = 2 * 10**8


def check_backup(backup: Backup) -> None:
    """Tests a backup, records the outcome and deletes those that have had their time. Call it with the turn."""
    with planning.attempt(backup):
        repository = Repository(backup.place, recovery.key_for_backups())
        snapshot = Snapshot(backup.number, backup.made_at)
        try:
            problems = _try_restoring(repository, snapshot)
        except DamagedError as error:
            repository.note(SUSPECTS, error.packs)
            raise
        repository.note(TESTED, snapshot.number)
        if server_clock.is_trusted():
            delete_old_copies(repository, snapshot)
        with transaction.atomic():
            Backup.objects.filter(id=backup.id).update(tested_at=timezone.now(), problems=problems)
            log.record(Action.BACKUP_TESTED, log.SYSTEM, detail=f"{problems} missing or damaged" if problems else "")


def delete_old_copies(repository: Repository, tested: Snapshot) -> None:
    """Deletes old backups, those under replaced recovery keys, and the database as it was before the last upgrade."""
    now = timezone.now()
    pruning.prune(repository, tested, now)
    replaced = RecoverySheet.objects.filter(replaced_at__lt=now - pruning.KEPT_FOR).exclude(number=repository.sheet)
    pruning.delete_backups_of(repository, replaced.values_list("number", flat=True))
    copy = Path(settings.DATA_FOLDER, LAST_SAFETY_COPY)
    if copy.exists() and copy.stat().st_mtime < (now - pruning.KEPT_FOR).timestamp():
        copy.unlink()


def _try_restoring(repository: Repository, snapshot: Snapshot) -> int:
    catalogue = repository.catalogue_of(snapshot)
    sizes = repository.sizes()
    if lost := [name for name, pack in (catalogue.tables | catalogue.files).items() if sizes.get(name) != pack.size]:
        raise DamagedError(*lost)
    folder = Path(settings.DATA_FOLDER, "trial-restore")
    shutil.rmtree(folder, ignore_errors=True)
    needed = GROWTH * sum(pack.size for pack in catalogue.tables.values()) + SPARE_BYTES
    if shutil.disk_usage(settings.DATA_FOLDER).free < needed:
        raise BackupError(translatable("This computer's disk is too full to test the backup."))
    packs = _packs_to_open(catalogue, repository.noted(TESTED, 0))
    trial = trial_restore.Trial(described(repository.place), repository.key, snapshot, packs, folder)
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(trial_restore.run, trial).result()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _packs_to_open(catalogue: Catalogue, last_tested: int) -> list[str]:
    """Chooses every pack that no test has opened, and the next few of the others in turn."""
    new = [name for name in catalogue.files if written_for(name) > last_tested]
    old = sorted(catalogue.files.keys() - set(new))
    first = last_tested * OLD_PACKS_A_TEST % max(len(old), 1)
    return [*new, *set(islice(cycle(old), first, first + OLD_PACKS_A_TEST))]
