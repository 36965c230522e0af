"""Who a person is. Sealed apart from clinical data, and opened only with a record of it.

An identity may hold any of: `name`, `reference` (the record number), `sex`, `date_of_birth` or else `year_of_birth`,
`phone` and a list of `other_phones`, `email`, `language`, `village`, `home_clinic` (a site's id), `diabetes` (its
type), `diabetes_since` (a year), `last_screened_on`, and `messages` ("yes" or "no"). Dates are ISO text.
`unchecked` holds, by name, details that came in unusable, and `listed_as` the status that a roster last gave.
`phone_given` holds the id of the visit at which a number was last added, and that number.
"""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from dateutil.relativedelta import relativedelta
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.people import record_numbers
from okulo.people.models import Person
from okulo.people.names import plain_words
from okulo.people.search_terms import Terms
from okulo.vault import digests
from okulo.vault.envelope import UnopenableError
from okulo.vault.keys import keyed_digest

Identity = Mapping[str, Any]
EARLIEST_BIRTH_YEAR = 1900
LATEST_TIME_ZONE = timedelta(hours=14)
# Enough to tell subscribers apart, and short enough to leave out a country code or a leading zero.
PHONE_DIGITS = 8


def match_keys(campaign_id: UUID, identity: Identity, key_id: str | None = None) -> dict[str, str]:
    """Gives the digests of a person's main details, under the present search key unless another is named."""
    plain = {
        "name_key": " ".join(sorted(plain_words(identity.get("name") or ""))),
        "phone_key": "".join(filter(str.isdigit, "".join(plain_words(identity.get("phone") or ""))))[-PHONE_DIGITS:],
        "birth_key": "".join(plain_words(str(identity.get("date_of_birth") or ""))),
        "reference_key": record_numbers.strictly(identity.get("reference") or ""),
    }
    campaign = str(campaign_id)
    key_id = digests.search_key() if key_id is None else key_id
    return {key: text and keyed_digest(key, f"{campaign} {text}".encode(), key_id)[:24] for key, text in plain.items()}


def set_identity(person: Person, identity: Identity) -> None:
    """Seals a person's details, and fills the columns that follow from them. The caller saves the person."""
    person.seal_json("identity", identity)
    for name, value in columns_of(person.campaign_id, identity).items():
        setattr(person, name, value)
    person.unsaved_terms = Terms(person.campaign_id).stored(identity)


def readable_identity(person: Person) -> dict[str, Any]:
    """Opens an identity, or gives an empty one if it is damaged, so that one record stops no list or upgrade."""
    try:
        return person.unseal_json("identity")
    except UnopenableError:
        return {}


def columns_of(campaign_id: UUID, identity: Identity) -> dict[str, Any]:
    """Gives the unsealed columns that follow from an identity."""
    clinic = identity.get("home_clinic")
    screened = identity.get("last_screened_on")
    return match_keys(campaign_id, identity) | {
        "sex": identity.get("sex") or "",
        "birth_year": birth_year_of(identity),
        "home_clinic_id": UUID(str(clinic)) if clinic else None,
        "accepts_messages": identity.get("messages") != "no",
        "last_screened_on": date.fromisoformat(str(screened)) if screened else None,
    }


def birth_of(identity: Identity) -> str | None:
    """Gives the date of birth, or the year where only that is known."""
    return str(identity.get("date_of_birth") or identity.get("year_of_birth") or "") or None


def birth_year_of(identity: Identity) -> int | None:
    """Gives the year of birth, unless it is unknown or impossible, as some that Okulo 0.1 stored are."""
    year = int((birth_of(identity) or "0")[:4])
    return year if EARLIEST_BIRTH_YEAR <= year <= (timezone.now() + LATEST_TIME_ZONE).year else None


@transaction.atomic
def open_identity(user: User, person: Person) -> dict[str, Any]:
    require(user, Ability.follow_up, person.campaign_id)
    log.record(Action.IDENTITY_VIEWED, user, person.campaign_id, person.id)
    return person.unseal_json("identity")


def age_of(person: Person, on: date) -> int | None:
    """Gives a person's age in whole years on a day. Readers may know it, since it doesn't say who they are."""
    return age_from(person.unseal_json("identity"), on)


def age_from(identity: Identity, on: date) -> int | None:
    """Gives the age on a day. Where only the year of birth is known, it is the age reached in that year."""
    year = birth_year_of(identity)
    if year is None or year > on.year:
        return None
    born = identity.get("date_of_birth")
    return relativedelta(on, date.fromisoformat(str(born))).years if born else on.year - year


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
