"""How a list names someone: enough to ring them, greet them, and tell them from a namesake."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.exchange.streams import Row
from okulo.people.identity import Identity, age_from
from okulo.people.models import Person
from okulo.people.name_lists import open_for_copy, open_for_screen
from okulo.people.phones import international, phones_of


@dataclass(frozen=True)
class Listed:
    """One person in a list. Their identity is empty if it is erased, or not for this user."""

    person: Person
    identity: Identity

    @cached_property
    def age(self) -> int | None:
        return age_from(self.identity, timezone.localdate())

    @property
    def phones(self) -> list[tuple[str, str | None]]:
        """Each number as it was typed, and as it is dialled if it can be."""
        return [(phone, international(phone, self.person.campaign.country)) for phone in phones_of(self.identity)]

    def cells(self) -> Row:
        """Gives the cells under `person_header`. A spreadsheet would drop a number's first zero, but keeps its plus."""
        phones = ", ".join(dialled or typed for typed, dialled in self.phones)
        name, reference, village = (self.identity.get(key, "") for key in ("name", "reference", "village"))
        return self.person.code, name, self.person.get_sex_display(), self.age, reference, phones, village


def person_header() -> Row:
    return _("Code"), _("Name"), _("Sex"), _("Age"), _("Record number"), _("Phone"), _("Village")


def listed(user: User, people: Sequence[Person], list_name: str, *, is_copy: bool = False) -> dict[UUID, Listed]:
    """Names people whom the user may see, by id, and has the audit log say so."""
    identities = (open_for_copy if is_copy else open_for_screen)(user, people, list_name)
    return {person.id: Listed(person, identities[person.id]) for person in people}
