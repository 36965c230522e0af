"""Bringing an installation up to date, and checking that it can work."""

import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from okulo.audit.log import check_chain, start_chain
from okulo.backups import protection
from okulo.campaigns import server_clock
from okulo.care.carrying_over import carry_over
from okulo.common.errors import OperatorError
from okulo.config.data_folder import SITE_SECRET
from okulo.people import search_key
from okulo.people.indexing import index_everyone
from okulo.vault import keys
from okulo.vault.models import SealingKey
from okulo_vision.manifest import SHIPPED, read_bundle

SAFETY_COPY = "upgrading.sqlite3"
LAST_SAFETY_COPY = "before-last-upgrade.sqlite3"
STORE_FOLDERS = {"uploads", "images", "models"}


def upgrade() -> None:
    _check_parts_belong_together()
    make_site_secret()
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
        keys.create_first_keys()
        keys.check_keys_present()
        start_chain()
        # The audit log's signature shows that the digest key is the one that it was written with.
        if next(check_chain(), None) is None:
            keys.remember_digest_key()
    protection.lock_as_the_environment_asks()
    server_clock.observe()
    for _person in search_key.finish_move():
        pass
    index_everyone()
    carry_over()


def _check_parts_belong_together() -> None:
    """Refuses, before anything is written, a database without its keys, or keys or images without their database."""
    tables = _table_names()
    if SealingKey._meta.db_table in tables and SealingKey.objects.exists():  # noqa: SLF001 - Django's documented name
        keys.check_keys_before_upgrade()
        return
    # A first start makes its tables before its keys, so one that was interrupted is let through.
    if not tables and keys.any_key_files():
        found = f"{settings.KEY_FOLDER} holds the keys"
    elif _store_is_in_use():
        found = "the image store holds the images"
    else:
        return
    raise OperatorError(
        f"The database {connection.settings_dict['NAME']} is missing or empty, but {found} of an installation. "
        "Put the database back, check DATABASE_URL and --data, or restore a backup into a new folder."
    )


def _table_names() -> list[str]:
    name = str(connection.settings_dict["NAME"])
    # SQLite would create the file on connecting.
    is_file = connection.vendor == "sqlite" and "mode=memory" not in name
    if is_file and not (Path(name).exists() and Path(name).stat().st_size):
        return []
    try:
        return connection.introspection.table_names()
    except DatabaseError as error:
        raise OperatorError(f"The database can't be opened. Check DATABASE_URL and --data.\n{error}") from error


def _store_is_in_use() -> bool:
    try:
        folders, _files = default_storage.listdir("")
    except FileNotFoundError:
        return False
    except Exception as error:  # Each backend has errors of its own.
        raise OperatorError(f"The image store can't be read: {error}") from error
    return not STORE_FOLDERS.isdisjoint(folders)


def make_site_secret() -> None:
    if (keys.folder().path / SITE_SECRET).exists():
        return
    settings.SECRET_KEY = secrets.token_urlsafe(50)
    try:
        keys.folder().write(SITE_SECRET, settings.SECRET_KEY.encode())
    except OSError as error:
        raise OperatorError(f"The data folder {settings.DATA_FOLDER} can't be used: {error.strerror}.") from error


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
    _check_parts_belong_together()
    if _migrations_pending():
        raise OperatorError("The database is not up to date. Run `okulo migrate` first.")
    keys.check_keys_present()


def _migrations_pending() -> bool:
    executor = MigrationExecutor(connection)
    ours = {app for app, _name in executor.loader.graph.nodes}
    if any(key[0] in ours and key not in executor.loader.graph.nodes for key in executor.loader.applied_migrations):
        raise OperatorError("This database is from a newer version of Okulo. Upgrade before you use it.")
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def check_models() -> None:
    """Reads the bundles but opens no session, which would not survive a worker's fork."""
    for folder in SHIPPED.iterdir():
        read_bundle(folder)
