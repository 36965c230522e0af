"""Decides what goes into a backup, and brings it back."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from django.apps.registry import Apps
from django.conf import settings
from django.db import connection
from django.db.models import Exists, OuterRef
from django.utils._os import safe_join

from okulo.backups import loading, tables
from okulo.backups.files import StoreCopy
from okulo.backups.records import Record
from okulo.common.errors import OperatorError
from okulo.people.models import Person, Withdrawal
from okulo.vault import keys, store
from okulo.vault.durable import write_durably

SAVED_FROM_FOLDER = ("demo.json", "lan-address", "time-zone")


def gather(files: StoreCopy) -> Iterator[Record | tables.Span]:
    """Yields the installation as it stood at one moment, near the end of the backup.

    The files come first, so the snapshot after them knows every key that they were sealed to. If it names a file that
    has since been deleted or sealed to a newer key, a new snapshot is taken.
    """
    yield tables.migrations()
    while True:
        yield from files.copy_and_note_damage()
        with tables.snapshot():
            if (yield from files.catch_up()):
                yield from tables.spans()
                yield "about/row counts", json.dumps(tables.row_counts()).encode()
                yield "about/erased", json.dumps(_erased_people()).encode()
                yield "about/left out", json.dumps(list(files.left_out)).encode()
                yield from _folder_files()
                return


def as_records(gathered: Iterable[Record | tables.Span]) -> Iterator[Record]:
    for each in gathered:
        yield from each.records() if isinstance(each, tables.Span) else [each]


def _erased_people() -> dict[str, bool]:
    """Says of everyone who has been erased whether they withdrew, so that restoring an older backup can do it again."""
    erased = Person.objects.filter(erased_at__isnull=False, merged_into=None)
    withdrew = Exists(Withdrawal.objects.filter(person=OuterRef("id")))
    return {str(person_id): answer for person_id, answer in erased.values_list("id", withdrew)}


def _folder_files() -> Iterator[Record]:
    for name in SAVED_FROM_FOLDER:
        if (path := Path(settings.DATA_FOLDER, name)).exists():
            yield f"folder/{name}", path.read_bytes()
    # Without their lock, which may be one that only this computer can open.
    for name in keys.folder().names():
        if content := keys.folder().read(name):
            yield f"folder/keys/{name}", content
    keys.check_keys_present()


def load(records: Iterator[Record]) -> None:
    """Loads a backup's records into an empty installation. The keys come last, so half a restore can't be started."""
    if connection.introspection.table_names():
        raise OperatorError("The database is not empty, and a restore never overwrites. Give it a new database.")
    _name, migrations = next(records)
    with store.filling() as put_sealed:
        with loading.creating_tables(migrations) as apps:
            rest = _load_files(records, put_sealed)
        with loading.in_bulk(apps):
            folder_files = _load_tables(apps, rest)
    for path, content in folder_files.items():
        if path.parent == keys.folder().path:
            keys.folder().write(path.name, content)
        else:
            write_durably(path, content)


def _load_files(records: Iterator[Record], put_sealed: Callable[[str, bytes], None]) -> Iterator[Record]:
    """Fills the store from the records that come first, and returns the rest."""
    for name, content in records:
        kind, _, file = name.partition("/")
        if kind == "store":
            put_sealed(file, content)
        elif kind == "deleted":
            store.delete(file)
        else:
            return chain([(name, content)], records)
    return records


def _load_tables(apps: Apps, records: Iterator[Record]) -> dict[Path, bytes]:
    """Loads the tables, and returns the files that belong in the data folder."""
    folder_files = {}
    for name, content in records:
        kind, _, rest = name.partition("/")
        match kind:
            case "rows":
                loading.load(apps, rest.partition("/")[0], content)
            case "table":
                loading.load_version_1(apps, rest, content)
            case "store":
                # Version 1 put its files after its tables.
                store.put_sealed(rest, content)
            case "folder":
                folder_files[Path(safe_join(settings.DATA_FOLDER, rest))] = content
    return folder_files
