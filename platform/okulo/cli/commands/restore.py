"""Runs `okulo restore`, which unpacks a backup into an empty installation."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from okulo.backups.places import place_named
from okulo.backups.records import PASSPHRASE_VARIABLE, read_records
from okulo.backups.repository import Catalogue, DamagedError, Repository, Snapshot, newest_by_sheet
from okulo.cli.progress import counted
from okulo.common.errors import OperatorError, RefusedError
from okulo.config.data_folder import data_folder, key_folder, start_django
from okulo.vault import passphrases, recovery_key

TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


def run(options: Namespace) -> int:
    folder = (options.data or data_folder()).expanduser()
    lost = []
    try:
        if _entries(folder):
            raise OperatorError(f"{folder} is not empty, and a restore never overwrites. Give it a new folder.")
        if options.source.startswith("s3://") or Path(options.source).is_dir():
            lost = _restore_from_place(options.source, options.before, folder)
        elif options.before:
            raise OperatorError("--before is for backups in a folder or S3. A file holds only one.")
        else:
            _restore_file(Path(options.source), folder)
    except OSError as error:
        raise OperatorError(f"The restore failed: {error}") from error
    for name in lost:
        print(f"The stored file {name} is damaged in this backup, and was left out.", file=sys.stderr)
    print(f"Restored into {folder}. Start Okulo, and set up its backups again under Status.")
    if not key_folder(folder).is_locked:
        print("The keys are not protected yet. Status offers that too.")
    return int(bool(lost))


def _entries(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name != "lost+found"] if folder.exists() else []


@contextmanager
def _filling(folder: Path) -> Iterator[None]:
    """Starts Django on an empty folder, and leaves it empty if the restore fails, so that it can be tried again."""
    start_django(folder, create=True)
    from django.db import connections

    try:
        yield
    except BaseException:
        connections.close_all()
        for path in _entries(folder):
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        raise


def _restore_file(path: Path, folder: Path) -> None:
    with path.open("rb") as file:
        passphrase = passphrases.ask("Backup passphrase", PASSPHRASE_VARIABLE)
        # Read through once first, so that a damaged backup writes nothing.
        total = sum(1 for _ in counted(read_records(file, passphrase), "Checking"))
        with _filling(folder):
            from okulo.ops.restoring import restore

            restore(counted(read_records(file, passphrase), "Restoring", total))


def _restore_from_place(name: str, before: datetime | None, folder: Path) -> list[str]:
    """Restores the newest backup, or the newest before some time. Returns the files that were damaged in it."""
    secret = passphrases.ask("Recovery key, or the backup's passphrase", PASSPHRASE_VARIABLE)
    repository = Repository.opened_by(place_named(name), secret)
    snapshots = repository.snapshots()
    chosen = _choose(snapshots, before)
    if before is None:
        _refuse_an_outdated_sheet(repository, chosen)
    print(f"Restoring the backup of {_local_time(chosen)}.", flush=True)
    catalogue = _checked_catalogue(repository, chosen)
    lost: list[str] = []
    with _filling(folder):
        from okulo.ops import restoring

        restoring.restore(counted(restoring.records_of(repository, catalogue, lost), "Restoring"))
        if chosen != snapshots[-1]:
            newest = repository.newest_catalogue()
            restoring.adopt_later_keys(newest)
            if count := restoring.repeat_erasures(newest):
                print(f"People who had been erased since, and are now erased again: {count}.")
    if recovery_key.plain(secret) == repository.key:
        # If the key store refuses, the keys stay as they are, and the last line says so.
        with suppress(RefusedError):
            restoring.protect_with_key_store(repository.key)
    return lost


def _choose(snapshots: list[Snapshot], before: datetime | None) -> Snapshot:
    earlier = [each for each in snapshots if before is None or each.made_at < before.astimezone()]
    if not earlier:
        raise OperatorError(f"There is no backup from before then. The oldest is of {_local_time(snapshots[0])}.")
    return earlier[-1]


def _refuse_an_outdated_sheet(repository: Repository, newest: Snapshot) -> None:
    """Keeps an old sheet from a drawer from passing weeks-old data off as the newest."""
    sheet, latest = max(newest_by_sheet(repository.place).items(), key=lambda each: each[1].made_at)
    if latest.made_at > newest.made_at:
        raise OperatorError(
            f"There is a newer backup there, of {_local_time(latest)}, which the sheet {sheet} opens. If that sheet is "
            f'lost or is for another installation, add --before "{_local_time(latest)}" to restore yours of '
            f"{_local_time(newest)}."
        )


def _checked_catalogue(repository: Repository, snapshot: Snapshot) -> Catalogue:
    """Reads the tables through, so that a backup that can't be restored writes nothing."""
    try:
        catalogue = repository.catalogue_of(snapshot)
        for _record in counted(repository.table_records(catalogue), "Checking"):
            pass
    except DamagedError as error:
        older = f'--before "{_local_time(snapshot)}"'
        raise OperatorError(f"That backup is damaged, in {error.detail}. Try an older one, with {older}.") from error
    return catalogue


def _local_time(snapshot: Snapshot) -> str:
    return snapshot.made_at.astimezone().strftime(TIME_FORMAT)
