"""Sealed files, on disk or in S3. Nothing reaches the store unsealed, and a name is its file's context."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction

from okulo.vault import keys
from okulo.vault.durable import write_durably
from okulo.vault.envelope import UnopenableError
from okulo.vault.models import DoomedFile


class StoreUnavailableError(OSError):
    """An outage or a full disk: no fault of the file's."""


class DurableStorage(FileSystemStorage):
    def _save(self, name: str, content: "File[Any]") -> str:
        write_durably(Path(self.path(name)), content.read())
        return name


@contextmanager
def _reaching_the_store() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except Exception as error:  # Each backend has errors of its own.
        raise StoreUnavailableError(f"the image store is unavailable: {error}") from error


def put(name: str, content: bytes) -> None:
    """Returns once the file is durable."""
    put_sealed(name, keys.seal(content, name))


def get(name: str) -> bytes:
    return keys.unseal(get_sealed(name), name)


@_reaching_the_store()
def put_sealed(name: str, sealed: bytes) -> None:
    default_storage.save(name, ContentFile(sealed))


@_reaching_the_store()
def get_sealed(name: str) -> bytes:
    with default_storage.open(name) as file:
        return bytes(file.read())


@_reaching_the_store()
def delete(name: str) -> None:
    default_storage.delete(name)


def doom(names: Iterable[str]) -> None:
    """Deletes the files once the present transaction has committed, and only then."""
    doomed = DoomedFile.objects.bulk_create(DoomedFile(name=name) for name in names)
    transaction.on_commit(lambda: delete_doomed(doomed), robust=True)


def delete_doomed(files: Iterable[DoomedFile] | None = None) -> None:
    for file in DoomedFile.objects.all()[:1000] if files is None else files:
        delete(file.name)
        file.delete()


def problem_with(name: str) -> str | None:
    try:
        get(name)
    except FileNotFoundError:
        return "missing"
    except UnopenableError:
        return "damaged"
    return None
