"""Sealed files, on disk or in S3. Nothing reaches the store unsealed, and a name is its file's context."""

from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from okulo.vault import keys
from okulo.vault.durable import write_durably


class DurableStorage(FileSystemStorage):
    def _save(self, name: str, content: "File[Any]") -> str:
        write_durably(Path(self.path(name)), content.read())
        return name


def put(name: str, content: bytes) -> None:
    """Returns once the file is durable."""
    default_storage.save(name, ContentFile(keys.seal(content, name)))


def get(name: str) -> bytes:
    with default_storage.open(name) as file:
        return keys.unseal(file.read(), name)


def delete(name: str) -> None:
    default_storage.delete(name)
