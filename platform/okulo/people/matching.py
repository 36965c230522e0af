"""Finds a person, and notices when one is registered twice."""

import re
from collections.abc import Mapping
from uuid import UUID

from django.db.models import Q, QuerySet

from okulo.people.identity import Identity, match_keys, plain_words
from okulo.people.models import Duplicate, Person

MOST_MATCHES = 20
MOST_DUPLICATES = 3


def with_code(text: str) -> Q:
    """Matches the person whose id starts with a code. People write its zeros and ones as letters, too."""
    digits = "".join(plain_words(text)).translate(str.maketrans("oil", "011"))
    if not re.fullmatch("[0-9a-f]{10}", digits):
        return Q(pk__in=[])
    return Q(id__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))


def with_keys(keys: Mapping[str, str], *names: str) -> Q:
    """Matches people who share all the named keys, and nobody if one of those is blank."""
    return Q(**{name: keys[name] for name in names}) if all(keys[name] for name in names) else Q(pk__in=[])


def same_person(keys: Mapping[str, str]) -> Q:
    """Matches people with the same record number, or two other details in common.

    One name, birthday or phone is shared by many people. Two of them seldom are.
    """
    return (
        with_keys(keys, "reference_key")
        | with_keys(keys, "name_key", "birth_key")
        | with_keys(keys, "name_key", "phone_key")
        | with_keys(keys, "phone_key", "birth_key")
    )


def people_matching(campaign_id: UUID, condition: Q) -> list[Person]:
    """Returns the people who meet a condition, with anyone who was merged replaced by the record that was kept."""
    found: QuerySet[Person] = Person.objects.filter(condition, campaign=campaign_id)
    people = (each.merged_into or each for each in found.select_related("merged_into")[:MOST_MATCHES])
    return list(dict.fromkeys(people))


def search(campaign_id: UUID, text: str) -> list[Person]:
    """Finds people by a whole code, name, phone number or record number."""
    keys = match_keys(campaign_id, dict.fromkeys(("name", "phone", "reference"), text))
    condition = with_keys(keys, "name_key") | with_keys(keys, "phone_key") | with_keys(keys, "reference_key")
    return people_matching(campaign_id, with_code(text) | condition)


def flag_duplicates(person: Person, identity: Identity, *, name_is_enough: bool) -> None:
    """Lists a newly registered person beside anyone who may be the same, for staff to decide.

    Call it after the audit event, whose lock means that of two phones syncing at once, one sees the other.
    """
    keys = match_keys(person.campaign_id, identity)
    condition = same_person(keys)
    if name_is_enough:
        # A namesake counts only where no other detail could tell the two apart.
        blank = {name: "" for name in ("birth_key", "phone_key", "reference_key") if keys[name]}
        condition |= with_keys(keys, "name_key") & Q(**blank)
    others = [each for each in people_matching(person.campaign_id, condition) if each != person]
    Duplicate.objects.bulk_create(
        Duplicate(campaign_id=person.campaign_id, earlier=other, later=person) for other in others[:MOST_DUPLICATES]
    )
