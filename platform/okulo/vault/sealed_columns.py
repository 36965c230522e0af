"""Lets a model keep secrets in columns named `sealed_…`, each an envelope that opens only in its own row."""

import json
from typing import Any

from django.db import models

from okulo.vault import keys

PREFIX = "sealed_"


class HasSealedColumns(models.Model):
    """Seals and opens a row's columns by name. The primary key must be set before anything is sealed."""

    # What the envelopes call this kind of row. A model that is renamed keeps its old name here, so that they open.
    sealed_as = ""

    class Meta:
        abstract = True

    def seal(self, name: str, content: bytes) -> None:
        setattr(self, PREFIX + name, keys.seal(content, self._context(name)) if content else None)

    def unseal(self, name: str) -> bytes:
        sealed = getattr(self, PREFIX + name)
        return keys.unseal(sealed, self._context(name)) if sealed else b""

    def seal_json(self, name: str, document: object) -> None:
        self.seal(name, json.dumps(document, default=str).encode() if document else b"")

    def unseal_json(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.unseal(name) or "{}"))

    def _context(self, name: str) -> str:
        return self.sealing_context(name, self.pk)

    @classmethod
    def sealing_context(cls, name: str, key: object) -> str:
        """Names a column of one row, as its envelope does."""
        return f"{cls.sealed_as or cls._meta.model_name}-{name}/{key}"
