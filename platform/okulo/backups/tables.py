"""Saves tables as JSON rows, with the migrations that they belong to, so that any later version can load them.

The database writes the JSON. A table is read in spans, by where its rows lie on disk, so a day's work changes few.
"""

import hashlib
import json
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.apps import AppConfig
from django.apps import apps as installed
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from okulo.audit.models import Event
from okulo.backups.models import Backup, Plan
from okulo.backups.records import Record

# A restored copy must not start writing over the backups of an installation that may still be running.
NOT_SAVED = (Plan, Backup)
# A span's size: in rows on SQLite, and in pages on PostgreSQL. Tables with binary columns have smaller ones.
SPAN = {"sqlite": 8192, "postgresql": 256}
BINARY_SPANS_SMALLER_BY = 8
BYTES_A_RECORD = 2**24
# How a column of each type is put into JSON, where the database's own way would lose something.
AS_JSON = {
    "sqlite": {
        "BinaryField": "CASE WHEN {0} IS NOT NULL THEN hex({0}) END",
        "FloatField": "CASE WHEN {0} IS NOT NULL THEN quote({0}) END",
    },
    "postgresql": {
        "BinaryField": "encode({0}, 'hex')",
        "FloatField": "{0}::text",
        "JSONField": "{0}::text",
        "DateTimeField": "({0} AT TIME ZONE 'UTC')::text",
        "DurationField": "(extract(epoch FROM {0}) * 1000000)::bigint",
    },
}


@contextmanager
def snapshot() -> Iterator[None]:
    """Gives one consistent view that doesn't hold up writers, as our usual SQLite transactions would."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def migrations() -> Record:
    """Returns a backup's first record, which says what shape its tables have."""
    graph = MigrationLoader(None).graph
    return "migrations", json.dumps([node for app in _our_apps() for node in graph.leaf_nodes(app.label)]).encode()


def _our_apps() -> list[AppConfig]:
    return [app for app in installed.get_app_configs() if app.name.startswith("okulo")]


def saved_models() -> list[Any]:
    models: list[Any] = [model for app in _our_apps() for model in app.get_models(include_auto_created=True)]
    return [model for model in models if model not in NOT_SAVED and not model._meta.proxy]


def saved_fields(model: Any) -> list[Any]:  # noqa: ANN401
    return [field for field in model._meta.local_concrete_fields if not field.generated]


def type_of(field: Any) -> str:  # noqa: ANN401
    return type_of(field.target_field) if field.is_relation else str(field.get_internal_type())


def row_counts() -> dict[str, int]:
    return {model._meta.label: model._base_manager.count() for model in saved_models()}


@dataclass
class Span:
    """Some neighbouring rows of one table. Use it inside the snapshot that listed it."""

    model: Any
    number: int
    condition: str

    @property
    def name(self) -> str:
        return f"{self.model._meta.label}/{self.number}"

    def version(self) -> str:
        """Gives a digest that changes whenever the rows do, without reading them where that can be avoided."""
        if connection.vendor == "postgresql":
            # A row's place and the transaction that wrote it fix its content, for as long as one server is running.
            written = "count(*), sum(hashtidextended(ctid, xmin::text::bigint))"
            server = f"pg_postmaster_start_time(), current_database(), pg_relation_filenode('{self._table}')"
            parts = [repr(self._select(f"{written}, {server}")).encode()]
        elif self.model is Event:
            # The last event's digest covers all before it.
            parts = [repr(self._select("count(*), max(number), digest")).encode()]
        else:
            parts = self._parts
        digest = hashlib.sha256(self._heading)
        for part in parts:
            digest.update(part)
        return digest.hexdigest()[:32]

    def records(self) -> Iterator[Record]:
        for number, part in enumerate(self._parts):
            yield f"rows/{self.name}/{number}", zstd.compress(self._heading + b"\n" + part, level=1)

    @property
    def _heading(self) -> bytes:
        return json.dumps([field.attname for field in saved_fields(self.model)]).encode()

    @property
    def _table(self) -> str:
        return connection.ops.quote_name(self.model._meta.db_table)

    @cached_property
    def _parts(self) -> list[bytes]:
        formats = AS_JSON[connection.vendor]
        cells = ", ".join(
            formats.get(type_of(field), "{0}").format(connection.ops.quote_name(field.column))
            for field in saved_fields(self.model)
        )
        as_array = f"json_array({cells})" if connection.vendor == "sqlite" else f"json_build_array({cells})::text"
        return [f"[{','.join(rows)}]".encode() for rows in _split([row for (row,) in self._select(as_array)])]

    def _select(self, what: str) -> list[tuple[Any, ...]]:
        return _query(f"SELECT {what} FROM {self._table} WHERE {self.condition}")  # noqa: S608 - our own names


def _split(rows: list[str]) -> Iterator[list[str]]:
    if len(rows) > 1 and sum(map(len, rows)) > BYTES_A_RECORD:
        yield from _split(rows[: len(rows) // 2])
        yield from _split(rows[len(rows) // 2 :])
    elif rows:
        yield rows


def spans() -> Iterator[Span]:
    for model in saved_models():
        size = SPAN[connection.vendor]
        if any(type_of(field) == "BinaryField" for field in saved_fields(model)):
            size //= BINARY_SPANS_SMALLER_BY
        table = connection.ops.quote_name(model._meta.db_table)
        find = _spans_of_rows if connection.vendor == "sqlite" else _spans_of_pages
        yield from (Span(model, number, condition) for number, condition in find(table, size))


def _spans_of_rows(table: str, size: int) -> Iterator[tuple[int, str]]:
    lowest = f"SELECT min(rowid) FROM {table}"  # noqa: S608 - our own names
    [[first]] = _query(lowest)
    while first is not None:
        number = first // size
        last = (number + 1) * size - 1
        yield number, f"rowid BETWEEN {first} AND {last}"
        [[first]] = _query(f"{lowest} WHERE rowid > {last}")


def _spans_of_pages(table: str, size: int) -> Iterator[tuple[int, str]]:
    # Or the table could be rewritten to another size before it is read.
    _query(f"SELECT 1 FROM {table} LIMIT 0")  # noqa: S608 - our own names
    [[pages]] = _query(f"SELECT pg_relation_size('{table}') / current_setting('block_size')::int")
    for first in range(0, pages, size):
        yield first // size, f"ctid >= '({first},0)' AND ctid < '({first + size},0)'"


def _query(sql: str) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall())
