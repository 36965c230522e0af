"""Inserts rows by the hundred thousand, where `bulk_create` would spend most of its time on each value in turn."""

from collections.abc import Mapping, Sequence
from itertools import batched, chain
from operator import itemgetter
from typing import Any

from django.db import connection
from django.db.models import Field, Model

# SQLite keeps each size of statement that it has compiled, and large ones take megabytes.
MOST_VALUES = 2000
TAKEN_AS_THEY_ARE = {str, int, bool, bytes, type(None)}


def insert_rows(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Inserts rows of values for the named attributes. No default is filled in, and no signal is sent."""
    if not rows:
        return
    options: Any = model._meta  # noqa: SLF001 - Django's documented name
    fields = [options.get_field(name) for name in columns]
    prepared = zip(*map(_prepared, fields, zip(*rows, strict=True), strict=True), strict=True)
    names = ", ".join(connection.ops.quote_name(field.column) for field in fields)
    start = f"INSERT INTO {connection.ops.quote_name(options.db_table)} ({names}) VALUES "  # noqa: S608 - our own names
    one_row = f"({', '.join(['%s'] * len(fields))})"
    with connection.cursor() as cursor:
        for batch in batched(prepared, MOST_VALUES // len(fields), strict=False):
            cursor.execute(start + ", ".join([one_row] * len(batch)), list(chain.from_iterable(batch)))


def insert_whole_rows(model: type[Model], rows: Sequence[Mapping[str, object]]) -> None:
    """Inserts rows that give every column by its attribute's name, as `vars` of an instance does."""
    columns = [field.attname for field in model._meta.concrete_fields]  # noqa: SLF001
    insert_rows(model, columns, list(map(itemgetter(*columns), rows)))


def _prepared(field: Field[Any, Any], values: Sequence[Any]) -> Sequence[Any]:
    if set(map(type, values)) <= TAKEN_AS_THEY_ARE:
        return values
    stored = {value: field.get_db_prep_save(value, connection) for value in set(values)}
    return [stored[value] for value in values]
