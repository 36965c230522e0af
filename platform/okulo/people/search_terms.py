"""Turns a person's details into the keyed digests by which they are found, while the details stay sealed.

A term is one number in two parts. The upper part digests something broad, such as a word's sound, and the lower part
something narrower, such as its spelling. So one index finds a spelling by equality, and a sound by a range.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any
from uuid import UUID

from okulo.people import record_numbers
from okulo.people.names import Word, words_of
from okulo.people.phones import LAST_DIGITS, numbers_of
from okulo.vault.keys import keyed_digest

BROAD_BITS = 39
NARROW_BITS = 24
DIGEST_BITS = 256
# Which of a record number, a phone and a date of birth someone has, as three bits.
DETAIL_SETS = range(8)
MOST_WORDS_PAIRED = 5

type Span = tuple[int, int]


class Terms:
    """Makes the terms of one campaign. No two campaigns share any."""

    def __init__(self, campaign_id: UUID) -> None:
        self.campaign = str(campaign_id)

    def stored(self, identity: Mapping[str, Any]) -> set[int]:
        """Gives the terms that lead to a person."""
        return {*map(self.word, words_of(identity.get("name") or "")), *self.stored_for_matching(identity)}

    def stored_for_matching(self, identity: Mapping[str, Any]) -> list[int]:
        """Gives those of a person's terms by which another registration of them is noticed."""
        words = words_of(identity.get("name") or "")
        ends = _pair(words[0], words[-1]) if words else ""
        whole = [self.whole_name(words) | _detail_set(identity)] if words else []
        return [*self._of_details(identity, [ends]), *whole]

    def sought_for_matching(self, identity: Mapping[str, Any]) -> list[int]:
        """Gives the terms of anyone who may be this person. Few people have each, however common the name."""
        words = words_of(identity.get("name") or "")
        if not words:
            return self._of_details(identity, [])
        some = words if len(words) <= MOST_WORDS_PAIRED else (*words[: MOST_WORDS_PAIRED - 1], words[-1])
        places = combinations_with_replacement(range(len(some)), 2)
        pairs = dict.fromkeys(_pair(some[one], some[other]) for one, other in places if one != other or len(some) == 1)
        # A namesake counts only where no other detail could tell the two apart.
        known = _detail_set(identity)
        whole = self.whole_name(words)
        return [*self._of_details(identity, list(pairs)), *(whole | each for each in DETAIL_SETS if not each & known)]

    def word(self, word: Word) -> int:
        return self._term("word", word.sound, word.spelling)

    def whole_name(self, words: Sequence[Word]) -> int:
        return self._broad("name", " ".join(sorted(word.spelling for word in words)))

    def record_number(self, number: str) -> int:
        return self._term("number", record_numbers.core_of(number), record_numbers.loosely(number))

    def phone(self, digits: str, names: str = "") -> int:
        return self._term("phone", digits[-LAST_DIGITS:], names)

    def birth(self, day: str, names: str = "") -> int:
        return self._term("birth", day, names)

    def _of_details(self, identity: Mapping[str, Any], pairs: Sequence[str]) -> list[int]:
        terms = [self.record_number(identity["reference"])] if identity.get("reference") else []
        terms += [self.phone(digits, pair) for digits in numbers_of(identity) for pair in pairs]
        if born := identity.get("date_of_birth"):
            terms += [self.birth(str(born), pair) for pair in pairs]
        return terms

    def _term(self, kind: str, broad: str, narrow: str) -> int:
        # The narrow part depends on the broad one, so it links no phone or birthday to a name.
        return self._broad(kind, broad) | _digest(f"{self.campaign} {kind} {broad}/{narrow}", NARROW_BITS)

    def _broad(self, kind: str, text: str) -> int:
        return _digest(f"{self.campaign} {kind} {text}", BROAD_BITS) << NARROW_BITS


def exactly(term: int) -> Span:
    return term, term


def broadly(term: int) -> Span:
    """Gives the range of the terms that share this one's upper part."""
    first = term >> NARROW_BITS << NARROW_BITS
    return first, first + (1 << NARROW_BITS) - 1


@lru_cache(maxsize=16_384)
def _digest(text: str, bits: int) -> int:
    return int(keyed_digest("search term", text.encode()), 16) >> (DIGEST_BITS - bits)


def _pair(first: Word, second: Word) -> str:
    return " ".join(sorted((first.sound, second.sound)))


def _detail_set(identity: Mapping[str, Any]) -> int:
    return bool(identity.get("reference")) | bool(numbers_of(identity)) << 1 | bool(identity.get("date_of_birth")) << 2
