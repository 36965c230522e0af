"""Bringing an installation up to date, and checking that it can work."""

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from okulo.audit.log import start_chain
from okulo.errors import OperatorError
from okulo.vault.keys import check_keys_present, create_first_keys
from okulo_worker.vision.manifest import find_bundle, read_bundle


def upgrade() -> None:
    if _migrations_pending():
        call_command("migrate", interactive=False, verbosity=0)
    with transaction.atomic():
        create_first_keys()
        check_keys_present()
        start_chain()


def check() -> None:
    if _migrations_pending():
        raise OperatorError("The database is not up to date. Run `okulo migrate` first.")
    check_keys_present()


def _migrations_pending() -> bool:
    try:
        executor = MigrationExecutor(connection)
    except OperationalError as error:
        raise OperatorError(f"The database can't be opened. Check DATABASE_URL and --data.\n{error}") from error
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def check_models() -> None:
    """Reads the bundles but opens no session, which would not survive a worker's fork."""
    read_bundle(find_bundle("gate"), "gate")
    read_bundle(find_bundle(settings.GRADER), "grader")
