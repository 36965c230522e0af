"""Refuses a form whose record changed while it was open, so that nobody undoes a colleague's work unawares.

A page carries the version of what it showed: a keyed digest of each value. A request with no version came from no page,
so it can't be stale, and is applied as sent, like an HTTP request with no `If-Match`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.common.errors import Refusal
from okulo.vault.keys import keyed_digest

STATUS: int = Refusal.stale.value[0]
MESSAGE = gettext_lazy(
    "Nothing was saved, because this changed while you had it open. Check the page as it is now, then try again."
)


@contextmanager
def held[Row: Model](request: HttpRequest, row: Row) -> Iterator[Row]:
    """Gives a row afresh and locked during a POST, so that nothing changes between checking a version and saving."""
    if request.method != "POST":
        yield row
        return
    with transaction.atomic():
        yield type(row)._default_manager.select_for_update(no_key=True).get(pk=row.pk)


def version_of(values: Mapping[str, object]) -> str:
    return " ".join(_digest(name, value) for name, value in values.items())


def changed_since(version: str | None, values: Mapping[str, object]) -> list[str]:
    """Returns the names of the values that are no longer as they were in a version."""
    if version is None:
        return []
    return [name for name, value in values.items() if _digest(name, value) not in version.split()]


def _digest(name: str, value: object) -> str:
    plain = value.pk if isinstance(value, Model) else value
    return keyed_digest("form value", f"{name} {'' if plain is None else plain}".encode())[:16]


class VersionedForm(forms.BaseForm):
    """Makes a form invalid if any of its `initial` values has changed since it was shown.

    It is then shown again with what the user typed, and with the newer value in each field that they left alone.
    `initial` may also hold values that have no field, and on which the user's choice depended.
    """

    is_stale = False

    @property
    def version(self) -> str:
        return version_of(self.initial)

    @property
    def status(self) -> int:
        return STATUS if self.is_stale else 200

    def full_clean(self) -> None:
        changed = changed_since(self.data.get("version"), self.initial)
        # Where both made the same change, as when Save is pressed twice, nothing would be undone.
        conflicts = [name for name in changed if name not in self.fields or self._differs_from_saved(name)]
        self.is_stale = bool(conflicts)
        notes = {name: self._reconcile(name) for name in conflicts if name in self.fields}
        super().full_clean()
        if self.is_stale:
            self.add_error(None, MESSAGE)
        for name, note in notes.items():
            self.add_error(name, note)

    def _typed(self, name: str) -> object:
        try:
            return self.fields[name].to_python(self[name].data)
        except forms.ValidationError:
            return self[name].data

    def _differs_from_saved(self, name: str) -> bool:
        return _digest(name, self._typed(name)) != _digest(name, self.initial[name])

    def _reconcile(self, name: str) -> str:
        """Puts the newer value in a field that the user left alone. Returns what to say beside the field."""
        field = self.fields[name]
        saved = field.prepare_value(self.initial[name])
        if changed_since(self.data["version"], {name: self._typed(name)}):
            choices: Any = getattr(field, "choices", ())
            labels = {str(value): label for value, label in choices}
            return _("A colleague changed this to: %(value)s") % {"value": labels.get(str(saved), saved or "—")}
        data: Any = copy(self.data)
        data[name] = saved
        self.data = data
        return _("A colleague changed this to what is now shown.")
