"""Goes through all that is sealed, in rows and in the store, while everything goes on running."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db.models import Model, QuerySet

from okulo.vault.sealed_columns import PREFIX, HasSealedColumns

BATCH = 200


def in_batches[Row: Model](rows: QuerySet[Row]) -> Iterator[Row]:
    """Yields rows with no cursor held open, since SQLite can't begin a write behind a read that others overtook."""
    batch = list(rows.order_by("pk")[:BATCH])
    while batch:
        yield from batch
        batch = list(rows.filter(pk__gt=batch[-1].pk).order_by("pk")[:BATCH])


def sealed_values() -> Iterator[tuple[Any, str]]:
    """Yields each row that holds something sealed, with the name that it is sealed under."""
    for model in apps.get_models():
        if issubclass(model, HasSealedColumns):
            columns = [field.name for field in model._meta.fields if field.name.startswith(PREFIX)]  # noqa: SLF001
            for column in columns:
                for row in in_batches(model._default_manager.exclude(**{column: None}).only(column)):
                    yield row, column.removeprefix(PREFIX)


def describe_damaged_value(row: Model, name: str) -> str:
    return f"The {name.replace('_', ' ')} of {row._meta.verbose_name} {row.pk} is damaged."  # noqa: SLF001


def describe_damaged_model(bundle: str, damage: str) -> str:
    return f"The model {bundle} is {damage}."
