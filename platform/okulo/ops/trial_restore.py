"""Restores a backup into a scratch folder and checks it. This runs in a process of its own, with its own Django."""

import json
import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.db import DatabaseError

from okulo.backups.errors import BackupError
from okulo.backups.places import place_from
from okulo.backups.repository import Catalogue, DamagedError, Repository, Snapshot
from okulo.common.errors import OperatorError
from okulo.common.wording import translatable
from okulo.config.data_folder import key_folder, start_django
from okulo.ops.processes import end_with_parent
from okulo.vault.envelope import UnopenableError
from okulo.vault.key_folder import SECRET_VARIABLE

# Whatever would lead the scratch installation to the real one's services.
NOT_INHERITED = ("DATABASE_URL", "REDIS_URL", "OKULO_S3_BUCKET", SECRET_VARIABLE)
VALUES_OPENED = 2000
DID_NOT_RESTORE = translatable("The backup did not pass its test.")


@dataclass(frozen=True)
class Trial:
    place: dict[str, str]
    key: str
    snapshot: Snapshot
    # The packs of stored files to open. Every table is restored.
    packs: list[str]
    folder: Path


def run(trial: Trial) -> int:
    """Raises if the backup is at fault. Returns how many things were already damaged in the installation."""
    end_with_parent()
    for name in NOT_INHERITED:
        os.environ.pop(name, None)
    key_folder(trial.folder).lock_for_this_process()
    start_django(trial.folder, create=True)
    repository = Repository(place_from(trial.place), trial.key)
    catalogue = repository.catalogue_of(trial.snapshot)
    try:
        return _restore_and_check(repository, catalogue, trial.packs)
    except BackupError:
        raise
    except (OperatorError, DatabaseError) as error:
        raise BackupError(DID_NOT_RESTORE, error) from error


def _restore_and_check(repository: Repository, catalogue: Catalogue, packs: list[str]) -> int:
    from okulo.audit import log
    from okulo.backups import contents, tables
    from okulo.backups.files import named_files
    from okulo.ops import installation, restoring, verification

    contents.load(restoring.records_of(repository, catalogue, None))
    is_current = catalogue.small["migrations"] == tables.migrations()[1]
    if is_current and tables.row_counts() != json.loads(catalogue.small["about/row counts"]):
        raise BackupError(DID_NOT_RESTORE, "Its tables lack rows.")
    installation.upgrade()
    left_out = set(json.loads(catalogue.small["about/left out"]))
    if named_files().keys() - left_out.union(*(pack.versions for pack in catalogue.files.values())):
        raise BackupError(DID_NOT_RESTORE, "It lacks stored files.")
    if damaged := [
        name for name in packs if not all(map(_opens, repository.stored_files(name, catalogue.files[name])))
    ]:
        raise DamagedError(*damaged)
    checks = (log.check_chain(), islice(verification.check_sealed_values(), VALUES_OPENED))
    return len(left_out) + sum(bool(problem) for check in checks for problem in check)


def _opens(file: tuple[str, bytes | None]) -> bool:
    from okulo.vault import keys

    name, sealed = file
    try:
        keys.unseal(sealed or b"", name)
    except UnopenableError:
        return False
    return True
