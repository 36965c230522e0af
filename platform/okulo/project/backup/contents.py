"""What goes into a backup, and how it comes back."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.utils._os import safe_join

from okulo.errors import OperatorError
from okulo.project import installation
from okulo.project.backup import tables
from okulo.project.backup.records import Record
from okulo.screening.models import Capture, InstalledGrader
from okulo.vault import keys, store
from okulo.vault.durable import write_durably


def gather(missing: list[str]) -> Iterator[Record]:
    """A stored image that can't be found is added to `missing`, and doesn't stop the rest being saved."""
    folder = Path(settings.DATA_FOLDER)
    with tables.snapshot():
        yield from tables.dump()
        for path in [
            *folder.glob("keys/*.pem"),
            *folder.glob("keys/*.secret"),
            *folder.glob("demo.json"),
            *folder.glob("lan-address"),
        ]:
            yield f"folder/{path.relative_to(folder).as_posix()}", path.read_bytes()
        for capture in Capture.objects.order_by().iterator():
            for name in capture.stored_names:
                try:
                    yield f"store/{name}", _sealed_file(capture, name)
                except FileNotFoundError:
                    missing.append(name)
        for name in {grader.weights_name for grader in InstalledGrader.objects.all()}:
            try:
                yield f"store/{name}", store.get_sealed(name)
            except FileNotFoundError:
                missing.append(name)


def _sealed_file(capture: Capture, name: str) -> bytes:
    try:
        return store.get_sealed(name)
    except FileNotFoundError:
        # Since the snapshot, a worker has replaced the upload with its anonymised copy, which serves as well.
        return keys.seal(store.get(capture.image_name), name)


def restore(records: Iterator[Record]) -> None:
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
            else:
                write_durably(Path(safe_join(settings.DATA_FOLDER, rest)), content)
    installation.upgrade()
