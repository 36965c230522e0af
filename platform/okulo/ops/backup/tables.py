"""Saves tables as JSON rows, with the migrations that they belong to, so that any later version can load them."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from django.apps import AppConfig
from django.apps import apps as installed
from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from okulo.common.errors import OperatorError
from okulo.ops.backup.records import Record

ROWS_A_RECORD = 1000
BULKY_ROWS_A_RECORD = 10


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
    graph = MigrationExecutor(connection).loader.graph
    return "migrations", json.dumps([node for app in _our_apps() for node in graph.leaf_nodes(app.label)]).encode()


def _our_apps() -> list[AppConfig]:
    return [app for app in installed.get_app_configs() if app.name.startswith("okulo.")]


def dump() -> Iterator[Record]:
    for model in (model for app in _our_apps() for model in app.get_models()):
        rows = model._base_manager.order_by().values().iterator()  # noqa: SLF001 - Django's documented name
        size = BULKY_ROWS_A_RECORD if _is_bulky(model) else ROWS_A_RECORD
        while batch := list(islice(rows, size)):
            yield f"table/{model._meta.label}", json.dumps(batch, default=_as_text).encode()  # noqa: SLF001


def _is_bulky(model: type) -> bool:
    return any(hasattr(model, column) for column in ("sealed_file", "sealed_layers", "arrays", "sealed_grades"))


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def create_as_they_were(migrations: bytes) -> Apps:
    """Migrates an empty database to the shape that a backup's tables had, and returns the models of that time."""
    executor = MigrationExecutor(connection)
    targets = [(app, name) for app, name in json.loads(migrations)]
    if not all(target in executor.loader.graph.nodes for target in targets):
        raise OperatorError("The backup is from a newer version of Okulo. Upgrade, then restore.")
    return executor.migrate(targets).apps


def load(apps: Apps, label: str, content: bytes) -> None:
    model: Any = apps.get_model(label)
    fields = {field.attname: field for field in model._meta.concrete_fields}  # noqa: SLF001
    for field in fields.values():
        # Or every row would be stamped with the time of the restore.
        field.auto_now_add = False
        field.auto_now = False
    rows = [model(**{name: fields[name].to_python(cell) for name, cell in row.items()}) for row in json.loads(content)]
    model._base_manager.bulk_create(rows)  # noqa: SLF001
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [model]):
            cursor.execute(statement)
