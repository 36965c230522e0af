"""Finds on the register the people whom camera files name. Where there is any doubt, it chooses nobody."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from uuid import UUID

from okulo.common.file_uploads import numbered_person
from okulo.filing.models import Doubt
from okulo.people import matching
from okulo.people.identity import Identity, match_keys, readable_identity
from okulo.people.likeness import has_a_name
from okulo.people.models import Person, SearchTerm
from okulo.people.names import could_be_typed_for
from okulo.people.search_terms import Terms

CODE = re.compile(r"[0-9A-F]{5}-[0-9A-F]{5}")
ASKED_AT_ONCE = 500


@dataclass(frozen=True)
class Owner:
    """Says whose some files are. With neither a person nor a doubt, they are of someone new to the register."""

    person: Person | None = None
    doubt: Doubt | None = None
    # In a doubt, whoever has the record number.
    holders: Sequence[Person] = ()


def owners_of(campaign_id: UUID, claimed: Sequence[Identity]) -> list[Owner]:
    """Judges each of any number of claims to a record number and a name, in a few queries."""
    references = {each["reference"] for each in claimed if each.get("reference")}
    holders = _holders(campaign_id, references)
    similar = _with_similar_numbers(campaign_id, references - holders.keys())
    return [_owner(campaign_id, each, holders.get(each.get("reference", ""), []), similar) for each in claimed]


def _owner(campaign_id: UUID, claimed: Identity, holders: Sequence[Person], similar: set[str]) -> Owner:
    if not claimed.get("reference"):
        return Owner(doubt=Doubt.NOBODY)
    if not holders:
        is_known = claimed["reference"] in similar or _is_registered_without_number(campaign_id, claimed)
        return Owner(doubt=Doubt.SIMILAR if is_known else None)
    agreeing = [each for each in holders if not has_a_name(claimed) or names_agree(claimed, readable_identity(each))]
    if len(agreeing) == 1:
        return Owner(agreeing[0])
    return Owner(doubt=Doubt.SEVERAL if agreeing else Doubt.OTHER_NAME, holders=holders)


def _is_registered_without_number(campaign_id: UUID, claimed: Identity) -> bool:
    return has_a_name(claimed) and bool(matching.doubles_of(Person(campaign_id=campaign_id), claimed))


def names_agree(first: Identity, second: Identity) -> bool:
    """Says whether neither name contradicts the other."""
    return not (has_a_name(first) and has_a_name(second)) or could_be_typed_for(first["name"], second["name"])


def _holders(campaign_id: UUID, references: Iterable[str]) -> dict[str, list[Person]]:
    """Gives the people who have each record number. A worklist gives someone who has none their code in its place."""
    keys = {each: match_keys(campaign_id, {"reference": each})["reference_key"] for each in references}
    by_key: dict[str, dict[Person, None]] = defaultdict(dict)
    for some in batched(filter(None, keys.values()), ASKED_AT_ONCE, strict=False):
        for person in Person.objects.filter(reference_key__in=some).select_related("merged_into"):
            by_key[person.reference_key][person.merged_into or person] = None
    holders = {reference: list(by_key[key]) for reference, key in keys.items() if key in by_key}
    for code in filter(CODE.fullmatch, keys.keys() - holders.keys()):
        people = matching.people_matching(campaign_id, matching.with_code(code))
        if named := [each for each in people if each.sealed_identity]:
            holders[code] = named
    return holders


def _with_similar_numbers(campaign_id: UUID, references: Iterable[str]) -> set[str]:
    """Finds the numbers that someone has but for zeros or punctuation, or had before theirs was corrected."""
    terms = Terms(campaign_id)
    similar = set()
    for some in batched(references, ASKED_AT_ONCE, strict=False):
        sought = {each: terms.record_number(each) for each in some}
        held = set(SearchTerm.objects.filter(term__in=sought.values()).values_list("term", flat=True))
        ids = {numbered_person(campaign_id, each): each for each in some}
        renumbered = Person.objects.filter(id__in=ids, erased_at=None).values_list("id", flat=True)
        similar |= {each for each, term in sought.items() if term in held} | {ids[each] for each in renumbered}
    return similar
