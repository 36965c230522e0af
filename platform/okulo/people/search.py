"""Finds people by whatever staff type: parts of a name, a code, a record number, a phone or a date of birth.

Digests only point to candidates. Each is then opened and held against the text, so that a chance match is never shown.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import Q, prefetch_related_objects

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.people import record_numbers
from okulo.people.birth_dates import readings_of
from okulo.people.identity import EARLIEST_BIRTH_YEAR, Identity, birth_year_of, readable_identity
from okulo.people.matching import people_matching, with_code
from okulo.people.models import Person
from okulo.people.names import Word, plain_words, resemblances, typed_resemblance, words_of
from okulo.people.phones import NUMBER, POSSIBLE_DIGITS, digits_of, numbers_of, same_number
from okulo.people.search_terms import FIRST_LETTERS, Span, Terms, broadly, exactly
from okulo.people.term_index import MOST_COUNTED, TermIndex

PAGE_SIZE = 20
MOST_PAGES = 5
MOST_WORDS_SOUGHT = 5
# Each way of looking gives a fifth more people than are wanted, since some won't fit when they are opened.
SPARE = 1.2
# A code comes first, then a record number as typed, a phone or birthday, a loose record number, and names, near 1.
BY_CODE = 5
BY_RECORD_NUMBER = 4
BY_DETAIL = 3
BY_LOOSE_NUMBER = 2
ANYONE = (Q(),)


@dataclass(frozen=True)
class Match:
    """Someone whom a search found, with their details."""

    person: Person
    identity: Identity
    score: float = 0

    @property
    def rank(self) -> tuple[float, float, UUID]:
        last_seen = self.person.last_visit_at or self.person.created_at
        return -self.score, -last_seen.timestamp(), self.person.id


@dataclass(frozen=True)
class Results:
    """One page of matches, best first."""

    matches: list[Match]
    has_more: bool


def search(user: User, campaign_ids: Sequence[UUID], text: str, page: int = 1) -> Results:
    """Finds people, and records whose details the user was given."""
    for campaign_id in campaign_ids:
        require(user, Ability.follow_up, campaign_id)
    matches = best_matches(campaign_ids, text)
    shown = matches[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    prefetch_related_objects([each.person for each in shown], "home_clinic", "campaign")
    log.record_each(Action.IDENTITY_VIEWED, user, [(each.person.campaign_id, each.person.id) for each in shown])
    return Results(shown, has_more=len(matches) > page * PAGE_SIZE)


def best_matches(
    campaign_ids: Sequence[UUID], text: str, among: Sequence[Q] = ANYONE, wanted: int = PAGE_SIZE * MOST_PAGES
) -> list[Match]:
    """Lists those who fit, best first, until more than `wanted`. The caller checks permission, and records views.

    `among` holds conditions on `person`, of which they must meet one. That keeps others from filling the few places
    that each way of looking has, and some of them may still be listed.
    """
    query = _Query(text)
    indexes = [TermIndex(campaign_id, among, round(wanted * SPARE)) for campaign_id in campaign_ids]
    matches = [match for index in indexes for match in _matches_in(index, query, wanted)]
    return sorted(matches, key=lambda match: match.rank)


class _Detail:
    """Text that is read as a phone, a record number, or a day or year of birth, whichever it can be."""

    def __init__(self, text: str) -> None:
        self.text = text
        digits = digits_of(text)
        self.phone = digits if NUMBER.fullmatch(text) and len(digits) in POSSIBLE_DIGITS else ""
        self.year = int(text) if len(text) == 4 and text.isdecimal() and int(text) >= EARLIEST_BIRTH_YEAR else None
        self.days: set[date] = set()
        with suppress(ValueError):
            self.days = set(readings_of(text).values())

    def spans(self, terms: Terms) -> list[Span]:
        """Lists where its holders are in the index, the likeliest first."""
        number = terms.record_number(self.text)
        phones = [broadly(terms.phone(self.phone))] if self.phone else []
        births = [broadly(terms.birth(day.isoformat())) for day in sorted(self.days)]
        return [exactly(number), *phones, *births, broadly(number)]

    def score(self, identity: Identity) -> float:
        reference = identity.get("reference") or ""
        if record_numbers.strictly(reference) == record_numbers.strictly(self.text):
            return BY_RECORD_NUMBER
        has_phone = self.phone and any(same_number(self.phone, each) for each in numbers_of(identity))
        if has_phone or identity.get("date_of_birth") in {day.isoformat() for day in self.days}:
            return BY_DETAIL
        return BY_LOOSE_NUMBER if record_numbers.could_mean(self.text, reference) else 0


class _Query:
    """The ways of reading a search: as one detail, as a name, or as a name with a detail."""

    def __init__(self, text: str) -> None:
        # Text copied from a right-to-left page brings marks of direction with it.
        text = re.sub("[\u200e\u200f\u202a-\u202e\u2066-\u2069]", "", text).strip()
        self.whole = _Detail(text)
        self.words = words_of(text)[:MOST_WORDS_SOUGHT]
        name, detail = _name_and_detail(text)
        self.words_beside_detail = words_of(name)[:MOST_WORDS_SOUGHT]
        self.detail = _Detail(detail) if self.words_beside_detail and detail else None

    def candidates(self, index: TermIndex) -> Iterator[list[UUID]]:
        """Yields the ids that each way of looking gives, the likeliest way first."""
        terms = index.terms
        for span in self.whole.spans(terms):
            yield index.holders([span])
        if self.words:
            yield from _holders_of_name(index, self.words)
        if self.detail:
            sounds = [broadly(terms.word(word)) for word in self.words_beside_detail]
            for span in self.detail.spans(terms):
                for words in (sounds, *_spans_of_beginnings(terms, self.words_beside_detail)):
                    yield index.holders([span, *words])
            if self.detail.year:
                yield from _holders_of_name(index, self.words_beside_detail, self.detail.year)
        else:
            yield from self._looser_candidates(index)

    def _looser_candidates(self, index: TermIndex) -> Iterator[list[UUID]]:
        """Leaves out each word in turn, since the register may lack a middle name, or the word may be a village."""
        if len(self.words) < 3:
            return
        terms = index.terms
        rare = [word for word in self.words if index.count(broadly(terms.word(word))) < MOST_COUNTED]
        for place in range(len(self.words)):
            words = self.words[:place] + self.words[place + 1 :]
            yield index.holders([broadly(terms.whole_name(words))])
            # With only common words left, it would read much of the index, for people who merely share some of them.
            if any(word in rare for word in words):
                yield index.holders([broadly(terms.word(word)) for word in words])

    def score(self, identity: Identity) -> float:
        """Says how well someone fits. It is 0 for someone who doesn't."""
        scores = [self.whole.score(identity), _name_score(self.words, identity, may_lack_one=not self.detail)]
        if self.detail and (self.detail.score(identity) or (birth_year_of(identity) or 0) == self.detail.year):
            scores.append(_name_score(self.words_beside_detail, identity, may_lack_one=False))
        return max(scores)


def _name_and_detail(text: str) -> tuple[str, str]:
    """Splits "Ama Mensah 25 March 1961" at its first word with a digit, or "1961 Ama" after its last."""
    parts = text.split()
    numbered = [place for place, part in enumerate(parts) if digits_of(part)]
    if not numbered:
        return text, ""
    detail = slice(numbered[0], numbered[-1] + 1)
    return " ".join([*parts[: detail.start], *parts[detail.stop :]]), " ".join(parts[detail])


def _name_score(sought: Sequence[Word], identity: Identity, *, may_lack_one: bool) -> float:
    name = words_of(identity.get("name") or "")
    found = resemblances(sought, name, typed_resemblance)
    lacking = found.count(0)
    if not sought or lacking > (may_lack_one and len(sought) > 2):
        return 0
    village = set(plain_words(identity.get("village") or ""))
    names_the_village = any(word.spelling in village for word in sought)
    in_order = [word.sound for word in sought] == [word.sound for word in name]
    # Among those who have every word, a name with no others comes first, and then one in the same order.
    closeness = (len(name) == len(sought)) + in_order
    return (sum(found) + lacking * names_the_village) / len(sought) + closeness / 1000


def _holders_of_name(index: TermIndex, words: Sequence[Word], birth_year: int | None = None) -> Iterator[list[UUID]]:
    """Takes some words as a whole name, as they are spelt, as they sound, and as beginnings."""
    terms = index.terms
    yield index.holders([broadly(terms.whole_name(words))], birth_year)
    by_sound = index.holders([broadly(terms.word(word)) for word in words], birth_year)
    # Otherwise those who are spelt so are all among them.
    if len(by_sound) >= index.most:
        yield index.holders([exactly(terms.word(word)) for word in words], birth_year)
    yield by_sound
    for spans in _spans_of_beginnings(terms, words):
        yield index.holders(spans, birth_year)


def _spans_of_beginnings(terms: Terms, words: Sequence[Word]) -> Iterator[list[Span]]:
    """Takes all the words as beginnings, and of two, then only the last. The score checks any initial."""
    long_enough = [word for word in words if len(word.spelling) >= FIRST_LETTERS]
    beginnings = [terms.beginning(word.spelling) for word in long_enough]
    if beginnings:
        yield beginnings
    if len(beginnings) == 2:
        yield [broadly(terms.word(long_enough[0])), beginnings[1]]


def _matches_in(index: TermIndex, query: _Query, wanted: int) -> list[Match]:
    by_code = people_matching(index.campaign_id, with_code(query.whole.text))
    found = {person.id: Match(person, readable_identity(person), BY_CODE) for person in by_code}
    opened: set[UUID] = set()
    for ids in query.candidates(index):
        for match in _open(index.campaign_id, set(ids) - opened, query):
            if match.person.id not in found or found[match.person.id].score < match.score:
                found[match.person.id] = match
        opened.update(ids)
        if len(found) > wanted:
            break
    return list(found.values())


def _open(campaign_id: UUID, ids: set[UUID], query: _Query) -> Iterator[Match]:
    """Yields those who fit. Someone who was merged is found by their old details too."""
    for person in Person.objects.filter(id__in=ids) if ids else ():
        identity = readable_identity(person)
        if person.campaign_id == campaign_id and (score := query.score(identity)):
            kept = person.merged_into
            yield Match(kept, readable_identity(kept), score) if kept else Match(person, identity, score)
