"""Decides what goes into a backup, and brings it back."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.utils._os import safe_join

from okulo.common.errors import OperatorError
from okulo.ops import installation
from okulo.ops.backup import tables
from okulo.ops.backup.files import StoreCopy
from okulo.ops.backup.records import Record
from okulo.vault import keys, store
from okulo.vault.durable import write_durably

SAVED_FROM_FOLDER = ("keys/*.pem", "keys/*.secret", "demo.json", "lan-address")


def gather(files: StoreCopy) -> Iterator[Record]:
    """Yields the installation as it stood at one moment, near the end of the backup.

    The files come first, so the snapshot after them knows every key that they were sealed to. If it names a file that
    has since been deleted or sealed to a newer key, a new snapshot is taken.
    """
    yield tables.migrations()
    while True:
        yield from files.copy_and_note_damage()
        with tables.snapshot():
            if (yield from files.catch_up()):
                yield from tables.dump()
                yield from _folder_files()
                return


def _folder_files() -> Iterator[Record]:
    folder = Path(settings.DATA_FOLDER)
    for pattern in SAVED_FROM_FOLDER:
        for path in folder.glob(pattern):
            yield f"folder/{path.relative_to(folder).as_posix()}", path.read_bytes()
    keys.check_keys_present()


def restore(records: Iterator[Record]) -> None:
    """Loads a backup's records into an empty installation, then upgrades it to this version."""
    if connection.introspection.table_names():
        raise OperatorError("The database is not empty, and a restore never overwrites. Give it a new database.")
    apps = tables.create_as_they_were(next(records)[1])
    with transaction.atomic():
        for name, content in records:
            kind, _, rest = name.partition("/")
            if kind == "table":
                tables.load(apps, rest, content)
            elif kind == "store":
                store.put_sealed(rest, content)
            elif kind == "deleted":
                store.delete(rest)
            else:
                write_durably(Path(safe_join(settings.DATA_FOLDER, rest)), content)
    installation.upgrade()
