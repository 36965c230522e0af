"""Who a person is. Sealed apart from clinical data, and opened only with a record of it."""

import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any
from uuid import UUID

from dateutil.relativedelta import relativedelta
from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.people.models import Person
from okulo.vault.keys import keyed_digest

Identity = Mapping[str, Any]
MATCH_KEYS = ("name_key", "phone_key", "birth_key", "reference_key")
# Enough to tell subscribers apart, and short enough to leave out a country code or a leading zero.
PHONE_DIGITS = 8
# Letters that Arabic writers use for one another, and the stroke that only stretches a word.
ARABIC_VARIANTS = str.maketrans("ةى", "هي", "ـ")


def plain_words(text: str) -> list[str]:
    """Without case, accents, vowel marks or punctuation, and with digits of any script as Western ones."""
    letters = (
        str(unicodedata.digit(char, char)) if char.isalnum() or unicodedata.category(char)[0] == "M" else " "
        for char in unicodedata.normalize("NFKD", text.casefold().translate(ARABIC_VARIANTS))
        if not unicodedata.combining(char) and char not in "'’"  # noqa: RUF001
    )
    return "".join(letters).split()


def match_keys(campaign_id: UUID, identity: Identity) -> dict[str, str]:
    def words(name: str) -> list[str]:
        return plain_words(str(identity.get(name) or ""))

    plain = {
        "name_key": " ".join(sorted(words("name"))),
        "phone_key": "".join(filter(str.isdigit, "".join(words("phone"))))[-PHONE_DIGITS:],
        "birth_key": "".join(words("date_of_birth")),
        # Its punctuation stays: 1-23 and 12-3 are two people's numbers.
        "reference_key": "".join(str(identity.get("reference") or "").casefold().split()),
    }
    return {key: text and keyed_digest(key, f"{campaign_id} {text}".encode())[:24] for key, text in plain.items()}


def set_identity(person: Person, identity: Identity) -> None:
    person.seal_json("identity", identity)
    for name, key in match_keys(person.campaign_id, identity).items():
        setattr(person, name, key)


@transaction.atomic
def open_identity(user: User, person: Person) -> dict[str, Any]:
    require(user, Ability.follow_up, person.campaign_id)
    log.record(Action.IDENTITY_VIEWED, user, person.campaign_id, person.id)
    return person.unseal_json("identity")


def age_of(person: Person, on: date) -> int | None:
    """Gives a person's age in whole years on a day. Readers may know it, since it doesn't say who they are."""
    born = person.unseal_json("identity").get("date_of_birth")
    return relativedelta(on, date.fromisoformat(born)).years if born else None


def refuse_if_erased(person: Person) -> None:
    if person.erased_at:
        raise RefusedError(Refusal.stale, _("This person's identity and images have been erased."))


def lock_person(person_id: UUID) -> Person:
    """Locks and returns the person whom this id now stands for. Take this lock before any on their visits."""
    return lock_people([person_id])[0]


def lock_people(ids: Sequence[UUID]) -> list[Person]:
    """Locks the people whom these ids now stand for, always in the order of their own ids. Call in a transaction.

    No alias stays locked. Whoever holds a person goes on to change their aliases, and would deadlock with anyone
    who held one of those while waiting for the person.
    """
    people = {}
    with transaction.atomic():
        for each in sorted(set(ids)):
            people[each] = Person.objects.select_for_update(no_key=True).get(id=each)
            if people[each].merged_into_id:
                # Going back to the savepoint gives up the locks taken since.
                transaction.set_rollback(True)
                break
    targets = {each: person.merged_into_id for each, person in people.items() if person.merged_into_id}
    if targets:
        return lock_people([targets.get(each, each) for each in ids])
    return [people[each] for each in ids]
