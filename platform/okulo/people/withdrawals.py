"""Remembers who withdrew consent, by keyed digest, so that a roster doesn't invite them again."""

from collections import defaultdict
from datetime import datetime
from functools import reduce
from uuid import UUID

from django.db.models import Q

from okulo.campaigns.models import Campaign
from okulo.people import matching
from okulo.people.identity import Identity, match_keys, readable_identity
from okulo.people.likeness import Likeness, compare
from okulo.people.models import Person, Withdrawal
from okulo.people.names import sound_alike, words_of
from okulo.vault.digests import search_keys
from okulo.vault.keys import keyed_digest

# Each detail's digest, by the name of its match key. Details that weren't given are left out.
type Digests = dict[str, str]
# Any match shares one of these.
LEADING_KEYS = ("name_key", "phone_key", "reference_key")
SOUND = "sound_key"


def remember(person: Person) -> None:
    """Keeps the digests of each of a person's registrations, and drops roster rows about them. Call before erasing."""
    registrations = Person.objects.filter(Q(id=person.id) | Q(merged_into=person))
    identities = list(filter(None, map(readable_identity, registrations)))
    for identity in identities:
        Withdrawal.objects.create(person=person, digests=_digests(person.campaign_id, identity))
    for row in person.campaign.held_rows.filter(settled_at=None):
        held = row.unseal_json("identity")
        named = [each for each in identities if sound_alike(held.get("name", ""), each.get("name", ""))]
        if any(compare(held, each) <= Likeness.UNSURE for each in named):
            row.delete()


def withdrew_since(campaign_id: UUID, identity: Identity, moment: datetime) -> bool:
    """Says whether the holder of a record number withdrew after some moment, such as when a photograph was taken."""
    digests = _digests(campaign_id, identity)
    later = Withdrawal.objects.filter(person__campaign=campaign_id, person__erased_at__gt=moment)
    same_number = later.filter(digests__reference_key=digests.get("reference_key", ""))
    return any(_likeness(digests, each.digests) == Likeness.SAME for each in same_number)


class Withdrawals:
    """Recognises the people of one campaign who withdrew, and have not consented again since."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.by_digest: dict[str, list[Withdrawal]] = defaultdict(list)
        standing = Withdrawal.objects.filter(person__campaign=campaign, person__erased_at__isnull=False)
        for withdrawal in standing.select_related("person"):
            for name in withdrawal.digests.keys() & LEADING_KEYS:
                self.by_digest[withdrawal.digests[name]].append(withdrawal)

    def likeness(self, identity: Identity) -> Likeness:
        """Says how like someone who withdrew these details are."""
        if not self.by_digest:
            return Likeness.DIFFERENT
        digests = _digests(self.campaign.id, identity)
        similar = {withdrawal for digest in digests.values() for withdrawal in self.by_digest.get(digest, ())}
        judged = {each: _likeness(digests, each.digests) for each in similar}
        standing = [
            each for each in similar if judged[each] != Likeness.DIFFERENT and not self._came_back(identity, each)
        ]
        return min((judged[each] for each in standing), default=Likeness.DIFFERENT)

    def _came_back(self, identity: Identity, withdrawal: Withdrawal) -> bool:
        """Says whether the person has had a visit since, under a new code. Every visit is made with consent."""
        erased_at = withdrawal.person.erased_at
        return any(
            _likeness(_digests(self.campaign.id, readable_identity(each)), withdrawal.digests) == Likeness.SAME
            for each in matching.doubles_of(Person(campaign=self.campaign), identity)
            if each.last_visit_at and erased_at and each.last_visit_at > erased_at
        )


def _likeness(first: Digests, second: Digests) -> Likeness:
    """Applies what it can of the register's rules to digests."""
    comparable = (first.keys() & second.keys()) - {SOUND}
    agreed = {name for name in comparable if first[name] == second[name]}
    differing = comparable - agreed
    if "reference_key" in agreed:
        # With another name and another birthday, the number was mistyped or used again.
        return Likeness.DIFFERENT if {"name_key", "birth_key"} <= differing else Likeness.SAME
    if differing & {"reference_key", "birth_key"}:
        return Likeness.DIFFERENT
    if "name_key" in agreed:
        if len(agreed) > 1:
            return Likeness.SAME
        return Likeness.DIFFERENT if differing else Likeness.UNSURE
    # Another name with the same phone and birthday is a twin, unless it is the same name spelt another way.
    sounds_different = SOUND in first and SOUND in second and first[SOUND] != second[SOUND]
    return Likeness.UNSURE if len(agreed) > 1 and not sounds_different else Likeness.DIFFERENT


def _digests(campaign_id: UUID, identity: Identity) -> Digests:
    """Digests the keys again, so that the database doesn't link a withdrawal to a relative who shares the phone."""
    sounds = " ".join(sorted(word.sound for word in words_of(identity.get("name") or "")))
    keys = match_keys(campaign_id, identity, "") | {SOUND: sounds and f"{campaign_id} {sounds}"}
    return reduce(_digest_again, search_keys(), {name: key for name, key in keys.items() if key})


def _digest_again(digests: Digests, key_id: str) -> Digests:
    return {name: keyed_digest("withdrawal", digest.encode(), key_id)[:24] for name, digest in digests.items()}


def put_under(key_id: str) -> None:
    """Moves every withdrawal to a new search key. The details are gone, so their digests are digested again."""
    withdrawals = list(Withdrawal.objects.select_for_update())
    for withdrawal in withdrawals:
        withdrawal.digests = _digest_again(withdrawal.digests, key_id)
    Withdrawal.objects.bulk_update(withdrawals, ["digests"], batch_size=500)
