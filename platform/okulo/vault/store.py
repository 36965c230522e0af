"""Stores sealed files, on disk or in S3. Nothing reaches the store unsealed, and a name is its file's context."""

import errno
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.core.files.utils import validate_file_name
from django.db import transaction
from django.utils import timezone

from okulo.vault import keys
from okulo.vault.durable import unfinished_copies, write_durably
from okulo.vault.envelope import UnopenableError
from okulo.vault.models import PendingDeletion

COMMIT_WITHIN = timedelta(minutes=30)
DELETED_AT_ONCE = 1000


class StoreUnavailableError(OSError):
    """Raised for an outage or a full disk, which is no fault of the file's."""


class DurableStorage(FileSystemStorage):
    """Stores files on disk so that a power cut never leaves part of one."""

    def _save(self, name: str, content: File[Any]) -> str:
        write_durably(Path(self.path(name)), content.read())
        return name

    def delete(self, name: str) -> None:
        super().delete(name)
        for path in unfinished_copies(Path(self.path(name))):
            path.unlink(missing_ok=True)


@contextmanager
def _reaching_the_store() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError, UnopenableError:
        raise
    except Exception as error:  # Each backend has errors of its own.
        raise StoreUnavailableError(f"the image store is unavailable: {error}") from error


def put(name: str, content: bytes) -> None:
    """Seals and stores a file, and returns once it is durable."""
    put_sealed(name, keys.seal(content, name))


@contextmanager
def filling() -> Iterator[Callable[[str, bytes], None]]:
    """Gives a way to put many sealed files into a new store. On disk they are flushed once, at the end."""
    if not isinstance(default_storage, DurableStorage) or sys.platform == "win32":
        yield put_sealed
        return
    root = Path(default_storage.location)

    def put_unflushed(name: str, sealed: bytes) -> None:
        path = root / validate_file_name(name, allow_relative_path=True)
        try:
            path.write_bytes(sealed)
        except FileNotFoundError:
            path.parent.mkdir(parents=True)
            path.write_bytes(sealed)

    yield put_unflushed
    os.sync()


def stage(name: str, content: bytes) -> PendingDeletion:
    """Stores a file that will be deleted unless it is committed, so that a crash leaves no stray behind.

    Call it outside a transaction.
    """
    staged = PendingDeletion.objects.create(name=name, due_at=timezone.now() + 2 * COMMIT_WITHIN)
    put(name, content)
    return staged


def commit(staged: PendingDeletion) -> None:
    """Keeps a staged file for good. Call it in the transaction that records the file."""
    in_time, _ = PendingDeletion.objects.filter(id=staged.id, due_at__gt=timezone.now() + COMMIT_WITHIN).delete()
    if not in_time:
        raise StoreUnavailableError("the image store took too long")


def get(name: str) -> bytes:
    return keys.unseal(get_sealed(name), name)


@_reaching_the_store()
def put_sealed(name: str, sealed: bytes) -> None:
    default_storage.save(name, ContentFile(sealed))


@_reaching_the_store()
def get_sealed(name: str) -> bytes:
    with default_storage.open(name) as file:
        try:
            return bytes(file.read())
        except OSError as error:
            if error.errno == errno.EIO:
                raise UnopenableError("the disk can't read it") from error
            raise


@_reaching_the_store()
def delete(name: str) -> None:
    default_storage.delete(name)


def delete_after_commit(names: Iterable[str]) -> None:
    """Deletes the files once the present transaction has committed, and only then."""
    pending = PendingDeletion.objects.bulk_create(PendingDeletion(name=name) for name in names)
    transaction.on_commit(lambda: delete_pending(pending), robust=True)


def delete_pending(files: Iterable[PendingDeletion] | None = None) -> None:
    """Deletes the given files, or else a batch of those whose deletion is due."""
    if files is None:
        files = PendingDeletion.objects.filter(due_at__lte=timezone.now())[:DELETED_AT_ONCE]
    for file in files:
        delete(file.name)
        file.delete()


def problem_with(name: str) -> str | None:
    """Says whether a stored file is "missing" or "damaged", or gives None if it opens."""
    try:
        get(name)
    except FileNotFoundError:
        return "missing"
    except UnopenableError:
        return "damaged"
    return None
