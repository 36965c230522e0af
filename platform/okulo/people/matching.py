"""Finds a person by exact details, and notices when one is registered twice."""

import re
from collections.abc import Mapping, Sequence
from uuid import UUID

from django.db.models import Q

from okulo.common.typed_codes import typed_characters
from okulo.people.identity import Identity, match_keys, readable_identity
from okulo.people.likeness import Likeness, compare
from okulo.people.models import Duplicate, Person, SearchTerm, code_of
from okulo.people.phones import numbers_of
from okulo.people.search_terms import Terms, broadly

MOST_MATCHES = 20
# More people than this with one phone, or with one name and nothing else, can't be told apart by it.
MOST_SHARING = 200
MOST_DUPLICATES = 3
BESIDE_THE_NAME = ("reference", "phone", "date_of_birth")


def read_code(text: str) -> str:
    """Gives a typed code as it is printed, or nothing if it can't be one."""
    digits = typed_characters(text)
    return code_of(UUID(digits.ljust(32, "0"))) if re.fullmatch("[0-9a-f]{10}", digits) else ""


def with_code(text: str) -> Q:
    """Matches the person whose id starts with a code."""
    digits = read_code(text).replace("-", "")
    if not digits:
        return Q(pk__in=[])
    return Q(id__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))


def with_keys(keys: Mapping[str, str], *names: str) -> Q:
    """Matches people who share all the named keys, and nobody if one of those is blank."""
    return Q(**{name: keys[name] for name in names}) if all(keys[name] for name in names) else Q(pk__in=[])


def same_person(campaign_id: UUID, given: Identity) -> Q:
    """Matches people with the same record number, or two other details in common.

    One name, birthday or phone is shared by many people. Two of them seldom are.
    """
    keys = match_keys(campaign_id, given)
    terms = Terms(campaign_id)
    alike = Q(id__in=_holders(Q(term__in=terms.of(given).sought)))
    by_phone = _with_phone_of(campaign_id, given) & (with_keys(keys, "name_key") | with_keys(keys, "birth_key"))
    return with_keys(keys, "reference_key") | (alike & with_keys(keys, "name_key", "birth_key")) | by_phone


def _with_phone_of(campaign_id: UUID, identity: Identity) -> Q:
    spans = [broadly(Terms(campaign_id).phone(digits)) for digits in numbers_of(identity)]
    return Q(id__in=[each for span in spans for each in _holders(Q(term__range=span))])


def _holders(condition: Q) -> list[UUID]:
    return list(SearchTerm.objects.filter(condition).values_list("person", flat=True)[:MOST_SHARING])


def people_matching(campaign_id: UUID, condition: Q) -> list[Person]:
    """Returns the people who meet a condition, with anyone who was merged replaced by the record that was kept."""
    found = Person.objects.filter(condition).select_related("merged_into")[:MOST_MATCHES]
    # Sifted here, since SQLite given the campaign as well may read all its people by that index.
    people = (each.merged_into or each for each in found if each.campaign_id == campaign_id)
    return list(dict.fromkeys(people))


def doubles_of(person: Person, identity: Identity, *, name_is_enough: bool = True) -> list[Person]:
    """Gives the others who may be the person with these details, the likeliest first."""
    campaign_id = person.campaign_id
    keys = match_keys(campaign_id, identity)
    alike = Q(id__in=_holders(Q(term__in=Terms(campaign_id).of(identity).sought)))
    # Someone who changed their name is known by nothing else.
    renamed = _with_phone_of(campaign_id, identity) & with_keys(keys, "birth_key")
    doubles = {}
    for other in Person.objects.filter(alike | renamed).select_related("merged_into"):
        known = readable_identity(other)
        likeness = compare(identity, known)
        is_told_by_more = any(identity.get(name) and known.get(name) for name in BESIDE_THE_NAME)
        if other.campaign_id == campaign_id and likeness != Likeness.DIFFERENT and (name_is_enough or is_told_by_more):
            doubles[other.merged_into or other] = likeness
    return sorted((each for each in doubles if each != person), key=doubles.__getitem__)


def flag(person: Person, others: Sequence[Person]) -> None:
    """Lists a person beside others who may be the same, for staff to decide.

    Call it after the audit event, whose lock means that of two phones syncing at once, one sees the other.
    """
    for other in others[:MOST_DUPLICATES]:
        earlier, later = sorted((other, person), key=lambda each: each.created_at)
        if not Duplicate.objects.filter(earlier=earlier, later=later).exists():
            Duplicate.objects.create(campaign_id=person.campaign_id, earlier=earlier, later=later)
