"""Remembers who withdrew consent, by keyed digest, so that a roster doesn't invite them again."""

from collections import defaultdict
from collections.abc import Mapping

from django.db.models import Q

from okulo.campaigns.models import Campaign
from okulo.people.identity import MATCH_KEYS, Identity, match_keys
from okulo.people.models import Person, Withdrawal
from okulo.vault.keys import keyed_digest

# Each detail's digest, by the name of its match key. Details that weren't given are left out.
Digests = dict[str, str]
# Any match shares one of these, and the register is indexed by them.
LEADING_KEYS = ("name_key", "phone_key", "reference_key")


def remember(person: Person) -> None:
    """Keeps the digests of each of a person's registrations. Call before their details are erased."""
    for keys in Person.objects.filter(Q(id=person.id) | Q(merged_into=person)).values(*MATCH_KEYS):
        if digests := _digests(keys):
            Withdrawal.objects.create(person=person, digests=digests)


def withdrawn_rows(campaign: Campaign, people: Mapping[int, Identity]) -> list[int]:
    """Returns the rows of a roster that hold someone who withdrew, and has not consented again since."""
    by_digest: dict[str, list[Withdrawal]] = defaultdict(list)
    standing = Withdrawal.objects.filter(person__campaign=campaign, person__erased_at__isnull=False)
    for withdrawal in standing.select_related("person"):
        for name in withdrawal.digests.keys() & LEADING_KEYS:
            by_digest[withdrawal.digests[name]].append(withdrawal)
    if not by_digest:
        return []
    rows = []
    for row, person in people.items():
        keys = match_keys(campaign.id, person)
        digests = _digests(keys)
        similar = {withdrawal for digest in digests.values() for withdrawal in by_digest.get(digest, ())}
        if any(_same_person(digests, each.digests) and not _came_back(campaign, keys, each) for each in similar):
            rows.append(row)
    return rows


def _came_back(campaign: Campaign, keys: Mapping[str, str], withdrawal: Withdrawal) -> bool:
    """Says whether the person has had a visit since, under a new code. Every visit is made with consent."""
    similar = Q(*((name, keys[name]) for name in LEADING_KEYS if keys[name]), _connector=Q.OR)
    since = campaign.people.filter(similar, last_visit_at__gt=withdrawal.person.erased_at, erased_at=None)
    return any(_same_person(_digests(each), withdrawal.digests) for each in since.values(*MATCH_KEYS))


def _same_person(first: Digests, second: Digests) -> bool:
    """Applies the register's rules for one person, but tells namesakes apart by record number and date of birth."""
    comparable = first.keys() & second.keys()
    agreed = {name for name in comparable if first[name] == second[name]}
    if "reference_key" in agreed:
        # With another name and another birthday, the number was mistyped or used again.
        return not {"name_key", "birth_key"} <= comparable - agreed
    if (comparable - agreed) & {"reference_key", "birth_key"}:
        return False
    return len(agreed) >= 2 or agreed == comparable == {"name_key"}


def _digests(keys: Mapping[str, object]) -> Digests:
    """Digests the keys again, so that the database doesn't link a withdrawal to a relative who shares the phone."""
    return {name: keyed_digest("withdrawal", str(key).encode())[:24] for name, key in keys.items() if key}
