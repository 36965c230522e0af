"""Loads a backup's tables into an empty database of either kind."""

import base64
import gc
import json
from collections.abc import Callable, Iterator, Sequence
from compression import zstd
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from multiprocessing import get_context
from typing import Any

import django
from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from okulo.backups.tables import type_of
from okulo.common.bulk import insert_rows
from okulo.common.errors import OperatorError

MICROSECOND = timedelta(microseconds=1)
type Conversion = Callable[[Any], object]


def _with_six_decimals(time: str) -> str:
    """Writes a time as Django does on SQLite, which compares them as text. PostgreSQL drops the last zeros."""
    whole, point, decimals = time.partition(".")
    return f"{whole}.{decimals:0<6}" if point else whole


FROM_JSON: dict[str, dict[str, Conversion]] = {
    "sqlite": {
        "BinaryField": bytes.fromhex,
        "FloatField": float,
        "UUIDField": lambda text: text.replace("-", ""),
        "DateTimeField": _with_six_decimals,
        "TimeField": _with_six_decimals,
    },
    "postgresql": {
        "BinaryField": bytes.fromhex,
        "FloatField": float,
        "BooleanField": bool,
        "DateTimeField": "{}+00".format,
        "DurationField": lambda microseconds: microseconds * MICROSECOND,
    },
}


@contextmanager
def creating_tables(migrations: bytes) -> Iterator[Apps]:
    """Gives the models as a backup had them. Meanwhile another process migrates the empty database to that shape."""
    loader = MigrationLoader(None)
    targets = [(app, name) for app, name in json.loads(migrations)]
    if not all(target in loader.graph.nodes for target in targets):
        raise OperatorError("The backup is from a newer version of Okulo. Upgrade, then restore.")
    with ProcessPoolExecutor(1, get_context("spawn"), django.setup) as pool:
        migrating = pool.submit(_migrate, targets)
        yield loader.project_state(targets).apps
        migrating.result()


def _migrate(targets: list[tuple[str, str]]) -> None:
    # Or each full collection would walk all that was imported.
    gc.freeze()
    MigrationExecutor(connection).migrate(targets)


@contextmanager
def in_bulk(apps: Apps) -> Iterator[None]:
    """Gives the transaction in which to load. Indexes are built and references are checked once, at its end."""
    is_sqlite = connection.vendor == "sqlite"
    gc.freeze()
    with connection.cursor() as cursor:
        if is_sqlite:
            # A write-ahead log would have everything written twice.
            cursor.execute("PRAGMA journal_mode=DELETE")
            cursor.execute("PRAGMA cache_size=-200000")
        with connection.constraint_checks_disabled(), transaction.atomic():
            indexes = []
            if is_sqlite:
                cursor.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL")
                indexes = cursor.fetchall()
            for name, _sql in indexes:
                cursor.execute(f"DROP INDEX {connection.ops.quote_name(name)}")
            yield
            for _name, sql in indexes:
                cursor.execute(sql)
            connection.check_constraints()
            for statement in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
                cursor.execute(statement)
        if is_sqlite:
            cursor.execute("PRAGMA journal_mode=WAL")


def load(apps: Apps, label: str, content: bytes) -> None:
    heading, _, rows = zstd.decompress(content).partition(b"\n")
    _insert(apps.get_model(label), json.loads(heading), json.loads(rows))


def load_version_1(apps: Apps, label: str, content: bytes) -> None:
    """Loads rows as Okulo 0.1 wrote them: as objects, with each value as Python prints it."""
    model: Any = apps.get_model(label)
    rows = json.loads(content)
    fields = {name: model._meta.get_field(name) for name in rows[0]}
    _insert(model, list(fields), [[_as_today(field, row[name]) for name, field in fields.items()] for row in rows])


def _as_today(field: Any, cell: Any) -> object:  # noqa: ANN401
    if cell is None and field.null:
        return None
    match type_of(field):
        case "BinaryField":
            return base64.b64decode(cell).hex()
        case "JSONField":
            return json.dumps(cell)
        case "DateTimeField":
            return cell.removesuffix("+00:00")
        case "DurationField":
            return field.to_python(cell) // MICROSECOND
        case _:
            return cell


def _insert(model: Any, names: list[str], rows: list[list[Any]]) -> None:  # noqa: ANN401
    fields = [model._meta.get_field(name) for name in names]
    conversions = [FROM_JSON[connection.vendor].get(type_of(field)) for field in fields]
    converted = zip(*map(_converted, conversions, zip(*rows, strict=True), strict=True), strict=True)
    if connection.vendor != "sqlite":
        insert_rows(model, names, list(converted))
        return
    quote = connection.ops.quote_name
    columns = ", ".join(quote(field.column) for field in fields)
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({', '.join('?' * len(fields))})"  # noqa: S608
    connection.connection.executemany(statement, converted)


def _converted(convert: Conversion | None, cells: Sequence[Any]) -> Sequence[Any]:
    return [None if cell is None else convert(cell) for cell in cells] if convert else cells
