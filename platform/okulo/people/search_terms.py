"""Turns a person's details into the keyed digests by which they are found, while the details stay sealed.

A term is one number in two parts. The upper part digests something broad, such as a word's sound, and the lower part
something narrower, such as its spelling. So one index finds a spelling by equality, and a sound by a range.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import combinations
from typing import Any, NamedTuple
from uuid import UUID

from okulo.people import record_numbers
from okulo.people.names import Word, words_of
from okulo.people.phones import LAST_DIGITS, numbers_of
from okulo.vault import digests
from okulo.vault.keys import keyed_digest

BROAD_BITS = 39
NARROW_BITS = 24
DIGEST_BITS = 64
BROAD_SHIFT = DIGEST_BITS - BROAD_BITS
NARROW_SHIFT = DIGEST_BITS - NARROW_BITS
# Which of a record number, a phone and a date of birth someone has, as three bits.
DETAIL_SETS = range(8)
MOST_WORDS_PAIRED = 5
WORDS_REMEMBERED = 16_384
# The first letters of a word make the upper part of a term, and each of the next few adds a byte to the lower part.
FIRST_LETTERS = 3
LETTER_BITS = 8
FURTHER_LETTERS = NARROW_BITS // LETTER_BITS

type Span = tuple[int, int]


class PersonsTerms(NamedTuple):
    """The terms of one set of details. The first two kinds are stored."""

    words: list[int]
    # Those by which another registration of the person is noticed.
    matched_by: list[int]
    # Those of anyone who may be this person. Few people have each, however common the name.
    sought: list[int]


class Terms:
    """Makes the terms of one campaign. No two campaigns share any."""

    def __init__(self, campaign_id: UUID, key_id: str | None = None) -> None:
        self.digester = _digester(campaign_id, digests.search_key() if key_id is None else key_id)
        # A roster's words come again and again.
        self._of_word = lru_cache(maxsize=WORDS_REMEMBERED)(self._terms_of_word)

    def stored(self, identity: Mapping[str, Any]) -> set[int]:
        """Gives the terms that lead to a person."""
        found = self.of(identity)
        return {*found.words, *found.matched_by}

    def of(self, identity: Mapping[str, Any]) -> PersonsTerms:
        words = words_of(identity.get("name") or "")
        reference = identity.get("reference")
        numbers = numbers_of(identity)
        born = identity.get("date_of_birth")
        matched_by = [self.record_number(reference)] if reference else []
        sought = matched_by.copy()
        if not words:
            matched_by += self._of_details(numbers, born, "")
            return PersonsTerms([], matched_by, sought)
        ends, *others = _pairs(words)
        by_ends = self._of_details(numbers, born, ends)
        whole = self.whole_name(words)
        known = bool(reference) | bool(numbers) << 1 | bool(born) << 2
        matched_by += [*by_ends, whole | known]
        sought += by_ends
        for pair in others:
            sought += self._of_details(numbers, born, pair)
        # A namesake counts only where no other detail could tell the two apart.
        sought += [whole | each for each in DETAIL_SETS if not each & known]
        return PersonsTerms([term for word in words for term in self._of_word(word)], matched_by, sought)

    def word(self, word: Word) -> int:
        return self._term("word", word.sound, word.spelling)

    def beginning(self, letters: str) -> Span:
        """Gives the range of the terms of every word that begins with these letters, of which there are enough."""
        first = broadly(self._term("start", letters[:FIRST_LETTERS], ""))[0]
        spare = NARROW_BITS
        for count in range(FIRST_LETTERS, min(len(letters), FIRST_LETTERS + FURTHER_LETTERS)):
            spare -= LETTER_BITS
            first |= self._term("start", letters[: count + 1], "") % (1 << LETTER_BITS) << spare
        return first, first + (1 << spare) - 1

    def whole_name(self, words: Sequence[Word]) -> int:
        return broadly(self._term("name", " ".join(sorted([word.spelling for word in words])), ""))[0]

    def record_number(self, number: str) -> int:
        return self._term("number", record_numbers.core_of(number), record_numbers.loosely(number))

    def phone(self, digits: str, names: str = "") -> int:
        return self._term("phone", digits[-LAST_DIGITS:], names)

    def birth(self, day: str, names: str = "") -> int:
        return self._term("birth", day, names)

    def _terms_of_word(self, word: Word) -> list[int]:
        if len(word.spelling) < FIRST_LETTERS:
            return [self.word(word)]
        return [self.word(word), self.beginning(word.spelling)[0]]

    def _of_details(self, numbers: Sequence[str], born: object, pair: str) -> list[int]:
        terms = [self.phone(digits, pair) for digits in numbers]
        return [*terms, self.birth(str(born), pair)] if born else terms

    def _term(self, kind: str, broad: str, narrow: str) -> int:
        digester = self.digester.copy()
        digester.update(f"{kind} {broad}".encode())
        upper = int.from_bytes(digester.digest()) >> BROAD_SHIFT << NARROW_BITS
        # The narrow part depends on the broad one, so it links no phone or birthday to a name.
        digester.update(f"/{narrow}".encode())
        return upper | int.from_bytes(digester.digest()) >> NARROW_SHIFT


def exactly(term: int) -> Span:
    return term, term


def broadly(term: int) -> Span:
    """Gives the range of the terms that share this one's upper part."""
    first = term >> NARROW_BITS << NARROW_BITS
    return first, first + (1 << NARROW_BITS) - 1


def signature_of(terms: Iterable[int], birth_year: int | None) -> int:
    """Gives a Bloom filter of some terms' upper parts and a year, with two of 63 bits for each.

    Someone who has them all has each of these bits in their own signature.
    """
    signature = 0
    for number in {birth_year, *[term >> NARROW_BITS for term in terms]}:
        if number is not None:
            signature |= 1 << number % 63 | 1 << number % 61
    return signature


@lru_cache
def _digester(campaign_id: UUID, key_id: str) -> blake2b:
    """Gives keyed BLAKE2, which is several times quicker than an HMAC for each of an import's millions of terms."""
    key = bytes.fromhex(keyed_digest("search terms", campaign_id.bytes, key_id))
    return blake2b(key=key, digest_size=DIGEST_BITS // 8)


def _pairs(words: Sequence[Word]) -> list[str]:
    """Gives the sounds of each two words of a name, beginning with its first and last."""
    sounds = [word.sound for word in (*words[:-1][: MOST_WORDS_PAIRED - 1], words[-1])]
    pairs = [(sounds[0], sounds[-1]), *combinations(sounds, 2)]
    return list(dict.fromkeys(f"{min(pair)} {max(pair)}" for pair in pairs))
