"""Sorts a roster's rows against the register, and against each other. It writes nothing.

A row joins a person only where `people.likeness` is sure. Any doubt leaves the row for someone to settle.
"""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any
from uuid import UUID, uuid4

from django.db.models import F

from okulo.campaigns.models import Campaign
from okulo.clinical.steps import Kind
from okulo.exchange.roster.outcomes import Outcome, Why
from okulo.exchange.roster.rows import Row
from okulo.people.filling_in import fill_in
from okulo.people.identity import Identity, readable_identity
from okulo.people.likeness import Likeness, are_identical, compare, has_a_name, share_a_record_number
from okulo.people.matching import MOST_DUPLICATES, MOST_SHARING
from okulo.people.models import Person, SearchTerm
from okulo.people.search_terms import PersonsTerms, Terms
from okulo.people.withdrawals import Withdrawals
from okulo.vault.digests import under_each_key

ASKED_AT_ONCE = 1000


@dataclass(slots=True, eq=False)
class Entry:
    """A person, with their details as they will be once the rows so far are imported."""

    id: UUID
    identity: Identity
    is_new: bool = False
    status: str = ""
    # Whether they have been photographed or referred, or have left. A mere list doesn't change such a person's status.
    is_in_care: bool = False
    terms: Sequence[int] = ()


type Candidates = dict[Entry, list[Identity]]


class Sorter:
    """Decides each row's outcome, and keeps what must be written."""

    def __init__(self, campaign: Campaign, *, overwrite: bool) -> None:
        self.campaign = campaign
        self.overwrite = overwrite
        self.terms = Terms(campaign.id)
        self.withdrawals = Withdrawals(campaign)
        settled = campaign.held_rows.exclude(settled_at=None)
        self.settled: dict[str, UUID | None] = dict(settled.values_list("digest", "person"))
        self.held = set(campaign.held_rows.values_list("digest", flat=True))
        self.doubts: Counter[str] = Counter()
        # Those whom the rows so far add or change, by id and by their terms.
        self.entries: dict[UUID, Entry] = {}
        self.by_term: dict[int, tuple[Entry, ...]] = {}
        self.terms_by_line: dict[int, PersonsTerms] = {}
        self.first_rows: dict[UUID, Row] = {}
        self.flags: list[tuple[UUID, UUID]] = []

    def sort(self, rows: Sequence[Row]) -> None:
        """Sorts the next few thousand rows."""
        rows = [row for row in rows if row.why != Why.NOBODY]
        self.terms_by_line = {row.line: self.terms.of(row.identity) for row in rows}
        sought = [each.sought for each in self.terms_by_line.values()]
        registered = self._registered({term for terms in sought for term in terms})
        for row, terms in zip(rows, sought, strict=True):
            candidates: Candidates = defaultdict(list)
            is_crowded = False
            for term in terms:
                listed = self.by_term.get(term, ())
                holders = registered.get(term, ())
                is_crowded |= len(listed) + len(holders) >= MOST_SHARING
                for entry in listed:
                    candidates[entry] = [entry.identity]
                for entry, identity in holders:
                    if identity not in candidates[entry]:
                        candidates[entry].append(identity)
            self._sort_row(row, candidates, is_crowded=is_crowded)

    def _registered(self, terms: set[int]) -> dict[int, list[tuple[Entry, Identity]]]:
        """Opens the registrations that have each term. One that was merged stands for the person who was kept."""
        holders: dict[int, list[UUID]] = defaultdict(list)
        for batch in batched(sorted(terms), ASKED_AT_ONCE, strict=False):
            for term, person_id in SearchTerm.objects.filter(term__in=batch).values_list("term", "person"):
                if len(holders[term]) < MOST_SHARING:
                    holders[term].append(person_id)
        people = self._people({each for ids in holders.values() for each in ids})
        people |= self._people({each.merged_into_id for each in people.values()} - {None, *people})
        identities = {key: readable_identity(person) for key, person in people.items()}
        entries = {key: self.entries.get(key) or _entry_of(person, identities[key]) for key, person in people.items()}
        return {
            term: [(entries[people[each].merged_into_id or each], identities[each]) for each in ids if each in people]
            for term, ids in holders.items()
        }

    def _people(self, ids: Iterable[Any]) -> dict[UUID, Any]:
        columns = ("campaign", "sealed_identity", "merged_into", "last_visit_at", "status")
        people = Person.objects.only(*columns).annotate(kind=F("next_step__kind"))
        found = (each for batch in batched(ids, ASKED_AT_ONCE, strict=False) for each in people.filter(id__in=batch))
        return {person.id: person for person in found if person.campaign_id == self.campaign.id}

    def _sort_row(self, row: Row, candidates: Candidates, *, is_crowded: bool) -> None:
        withdrawal = self.withdrawals.likeness(row.identity)
        if withdrawal == Likeness.SAME:
            row.outcome = Outcome.UNCHANGED
            row.why = Why.WITHDREW
            return
        if not (candidates or row.why) and withdrawal == Likeness.DIFFERENT:
            self._add(row, [])
            return
        judged = {entry: min(compare(row.identity, each) for each in known) for entry, known in candidates.items()}
        alike = sorted((each for each in judged if judged[each] < Likeness.DIFFERENT), key=judged.__getitem__)
        numbered = [each for each in alike if any(share_a_record_number(row.identity, one) for one in candidates[each])]
        # Whoever has the row's record number comes before anyone who only has its other details.
        same = self._choose(row, [each for each in numbered or alike if judged[each] == Likeness.SAME])
        doubtful = [each for each in numbered or alike if judged[each] <= Likeness.UNSURE]
        if row.why in {Why.EXTRA_CELLS, Why.LOST_LETTERS} or (row.why and not same):
            self._hold(row, row.why, doubtful)
        elif same:
            self._join(row, same, alike, is_by_number=bool(numbered))
        elif doubtful or (is_crowded and "reference" not in row.identity):
            self._hold(row, Why.NUMBER_TAKEN if numbered else Why.MAY_BE_KNOWN, doubtful)
        elif withdrawal == Likeness.UNSURE:
            self._hold(row, Why.MAY_HAVE_WITHDRAWN, [])
        else:
            self._add(row, alike)

    def _choose(self, row: Row, same: list[Entry]) -> Entry | None:
        """Picks the one person whom a row is. Of several who can't be told apart, any will do if nothing changes."""
        if len(same) < 2:
            return same[0] if same else None
        identical = [each for each in same if are_identical(row.identity, each.identity)]
        unchanged = [each for each in identical if fill_in(each.identity, row.identity)[0] == each.identity]
        choice = identical if len(identical) == 1 else unchanged
        return min(choice, key=lambda each: each.id in self.first_rows, default=None)

    def _add(self, row: Row, alike: list[Entry]) -> None:
        entry = Entry(uuid4(), row.identity, is_new=True)
        row.outcome = Outcome.ADDED
        row.person_id = entry.id
        self.first_rows[entry.id] = row
        self._remember(entry, self.terms_by_line[row.line])
        self._flag(row, entry, alike)

    def _join(self, row: Row, entry: Entry, alike: list[Entry], *, is_by_number: bool) -> None:
        first = self.first_rows.get(entry.id)
        has_proof = "phone" in row.identity or "date_of_birth" in row.identity
        if first and not is_by_number and not (has_proof and are_identical(first.identity, row.identity)):
            self._hold(row, Why.MAY_BE_KNOWN, [entry])
            return
        joint, passed_over = fill_in(entry.identity, row.identity, overwrite=self.overwrite)
        changed = tuple(name for name in joint if joint[name] != entry.identity.get(name))
        if "listed_as" in changed and entry.is_in_care and joint["listed_as"] != entry.status:
            self._hold(row, Why.NEW_STATUS, [entry])
            return
        row.outcome = Outcome.UPDATED if changed else Outcome.UNCHANGED
        row.why = Why.REPEATED if first else None
        row.like_line = first.line if first else None
        row.person_id = entry.id
        row.changed = changed
        row.passed_over = tuple(passed_over)
        self.first_rows.setdefault(entry.id, row)
        if "name" in changed and not has_a_name(entry.identity):
            self._flag(row, entry, alike)
        if changed:
            entry.identity = joint
            self._remember(entry, self.terms.of(joint))

    def _hold(self, row: Row, why: Why, doubtful: list[Entry]) -> None:
        content = json.dumps(row.identity, sort_keys=True)
        # Two rows that say just the same may be two people, and each is settled by itself.
        self.doubts[content] += 1
        named = f"{self.campaign.id} {self.doubts[content]} {content}"
        digests = [digest[:24] for digest in under_each_key("roster row", named.encode())]
        row.digest = next((digest for digest in digests if digest in self.held), digests[0])
        if row.digest in self.settled:
            row.outcome = Outcome.UNCHANGED
            row.why = Why.SETTLED
            row.person_id = self.settled[row.digest]
            return
        row.outcome = Outcome.NEEDS_REVIEW
        row.why = why
        if doubtful:
            first = self.first_rows.get(doubtful[0].id)
            row.like_line = first.line if first else None
            row.person_id = doubtful[0].id

    def _flag(self, row: Row, entry: Entry, alike: list[Entry]) -> None:
        for other in [each for each in alike if each is not entry][:MOST_DUPLICATES]:
            self.flags.append((other.id, entry.id))
            row.why = Why.FLAGGED

    def _remember(self, entry: Entry, terms: PersonsTerms) -> None:
        self.entries[entry.id] = entry
        entry.terms = array("q", {*terms.words, *terms.matched_by})
        alone = (entry,)
        for term in terms.matched_by:
            others = self.by_term.get(term, ())
            if len(others) < MOST_SHARING and entry not in others:
                self.by_term[term] = others + alone


def _entry_of(person: Any, identity: Identity) -> Entry:  # noqa: ANN401 - a person, with their step's kind
    is_in_care = person.last_visit_at is not None or person.kind not in {Kind.INVITE, Kind.RECALL}
    return Entry(person.id, identity, status=person.status, is_in_care=is_in_care)
