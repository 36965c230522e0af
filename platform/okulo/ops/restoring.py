"""Brings a backup back into an empty installation."""

import json
from collections.abc import Iterator
from uuid import UUID

from django.db import transaction

from okulo.audit import log
from okulo.audit.models import Action
from okulo.backups import contents
from okulo.backups.records import Record
from okulo.backups.repository import Catalogue, Repository
from okulo.ops import installation, rotation
from okulo.privacy.erasure import erase_again
from okulo.vault import key_store, keys, store
from okulo.vault.key_folder import Way


def restore(records: Iterator[Record]) -> None:
    """Loads a backup's records, then upgrades them to this version."""
    contents.load(records)
    installation.upgrade()


def records_of(repository: Repository, catalogue: Catalogue, lost: list[str] | None) -> Iterator[Record]:
    """Yields a backup's records, and adds to `lost` the files that won't open. With None, it leaves files out."""
    yield "migrations", catalogue.small["migrations"]
    if lost is not None:
        yield from _stored_files(repository, catalogue, lost)
    yield from repository.table_records(catalogue)
    yield from catalogue.small.items()


def _stored_files(repository: Repository, catalogue: Catalogue, lost: list[str]) -> Iterator[Record]:
    for name, pack in catalogue.files.items():
        for file, sealed in repository.stored_files(name, pack):
            if sealed is None:
                lost.append(file)
            else:
                yield f"store/{file}", sealed


def repeat_erasures(newest: Catalogue) -> int:
    """Erases whoever the newest backup knows to have been erased since the one restored. Returns how many."""
    erased = json.loads(newest.small["about/erased"])
    count = sum(erase_again(UUID(person_id), withdrew=withdrew) for person_id, withdrew in erased.items())
    store.delete_pending()
    return count


def adopt_later_keys(newest: Catalogue) -> None:
    """Puts to use the keys made since the backup that was restored, since phones hold work that is sealed to them."""
    for name, content in newest.small.items():
        if name.startswith("folder/keys/") and name.endswith(".pem"):
            keys.folder().write(name.removeprefix("folder/keys/"), content)
    for _path in keys.prepared_keys():
        rotation.rotate()


@transaction.atomic
def protect_with_key_store(recovery_key: str) -> None:
    """Locks restored keys under this computer's key store, if it has one. Call when the recovery sheet is at hand."""
    if not keys.folder().is_locked and key_store.is_available():
        keys.folder().protect(None, recovery_key)
        log.record(Action.KEYS_PROTECTED, log.SYSTEM, detail=Way.KEY_STORE)
