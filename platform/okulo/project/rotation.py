"""Moving to a new sealing key while everything goes on running."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import transaction

from okulo.audit import log
from okulo.audit.models import Action
from okulo.screening.models import Capture, InstalledGrader
from okulo.screening.priority import lock_visit
from okulo.vault import keys, store
from okulo.vault.envelope import UnopenableError
from okulo.vault.sealed_columns import PREFIX, HasSealedColumns

BATCH = 200


@transaction.atomic
def rotate() -> str:
    key_id = keys.add_sealing_key()
    log.record(Action.KEY_ROTATED, log.SYSTEM, subject=key_id)
    return key_id


def reseal() -> Iterator[str | None]:
    """Seals all that is stored to the newest key. Yields None for each thing, or the name of a damaged file."""
    for model in apps.get_models():
        if issubclass(model, HasSealedColumns):
            for column in (field.name for field in model._meta.fields if field.name.startswith(PREFIX)):  # noqa: SLF001
                yield from _reseal_column(model, column)
    for capture in _in_batches(Capture.objects.select_related("visit")):
        with transaction.atomic():
            # Or an image that is being erased could be written back.
            lock_visit(capture.visit)
            capture.refresh_from_db(fields=["upload", "image"])
            outcomes = [_reseal_file(name) for name in capture.stored_names]
        yield from outcomes
    yield from (_reseal_file(grader.weights_name) for grader in InstalledGrader.objects.all())


def _in_batches(rows: Any) -> Iterator[Any]:  # noqa: ANN401 - of any model
    """With no cursor held open, since SQLite can't begin a write behind a read that others have overtaken."""
    batch = list(rows.order_by("pk")[:BATCH])
    while batch:
        yield from batch
        batch = list(rows.filter(pk__gt=batch[-1].pk).order_by("pk")[:BATCH])


def _reseal_column(model: Any, column: str) -> Iterator[None]:  # noqa: ANN401
    name = column.removeprefix(PREFIX)
    for row in _in_batches(model.objects.exclude(**{column: None}).only(column)):
        unchanged = model.objects.filter(pk=row.pk, **{column: bytes(getattr(row, column))})
        row.seal(name, row.unseal(name))
        unchanged.update(**{column: getattr(row, column)})
        yield None


def _reseal_file(name: str) -> str | None:
    try:
        store.put(name, store.get(name))
    except (FileNotFoundError, UnopenableError):
        return name
    return None
