"""Marks the columns that name a file in the store, so that backups, checks and resealing find every file."""

from typing import Any

from django.apps import apps
from django.db import models


class StoredName(models.CharField):
    """Holds the name of a sealed file, or "" for none."""

    def deconstruct(self) -> Any:  # noqa: ANN401 - Django's own
        """Passes for the plain column that it is, so that marking one needs no migration."""
        name, _path, arguments, options = super().deconstruct()
        return name, "django.db.models.CharField", arguments, options


def stored_name_columns() -> list[tuple[type[models.Model], str]]:
    return [
        (model, field.name)
        for model in apps.get_models()
        for field in model._meta.concrete_fields  # noqa: SLF001 - Django's documented name
        if isinstance(field, StoredName)
    ]
