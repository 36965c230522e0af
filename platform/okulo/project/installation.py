"""Bringing an installation up to date, and checking that it can work."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from okulo.audit.log import start_chain
from okulo.errors import OperatorError
from okulo.vault.keys import check_keys_present, create_first_keys
from okulo_worker.vision.manifest import SHIPPED, read_bundle

SAFETY_COPY = "upgrading.sqlite3"
LAST_SAFETY_COPY = "before-last-upgrade.sqlite3"


def upgrade() -> None:
    if _migrations_pending():
        copy = _make_safety_copy()
        try:
            call_command("migrate", interactive=False, verbosity=0)
        except Exception as error:
            kept = f" The database as it was is in {copy}." if copy else ""
            raise OperatorError(f"The upgrade failed: {error}.{kept}") from error
        if copy:
            copy.replace(copy.with_name(LAST_SAFETY_COPY))
    with transaction.atomic():
        create_first_keys()
        check_keys_present()
        start_chain()


def _make_safety_copy() -> Path | None:
    """A copy from an upgrade that failed part way is the good one, so it is never replaced."""
    if connection.vendor != "sqlite" or not connection.introspection.table_names():
        return None
    copy = Path(settings.DATA_FOLDER, SAFETY_COPY)
    if not copy.exists():
        with closing(sqlite3.connect(partial := copy.with_suffix(".partial"))) as target:
            connection.connection.backup(target)
        partial.replace(copy)
    return copy


def check() -> None:
    if _migrations_pending():
        raise OperatorError("The database is not up to date. Run `okulo migrate` first.")
    check_keys_present()


def _migrations_pending() -> bool:
    try:
        executor = MigrationExecutor(connection)
    except OperationalError as error:
        raise OperatorError(f"The database can't be opened. Check DATABASE_URL and --data.\n{error}") from error
    ours = {app for app, _name in executor.loader.graph.nodes}
    if any(key[0] in ours and key not in executor.loader.graph.nodes for key in executor.loader.applied_migrations):
        raise OperatorError("This database is from a newer version of Okulo. Upgrade before you use it.")
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def check_models() -> None:
    """Reads the bundles but opens no session, which would not survive a worker's fork."""
    for folder in SHIPPED.iterdir():
        read_bundle(folder)
