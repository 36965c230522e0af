"""Compares names by their words, and by how those sound, so that another spelling or script still matches."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii

# Letters that Arabic writers use for one another, and the stroke that only stretches a word.
ARABIC_VARIANTS = str.maketrans("ةى", "هي", "ـ")
# Names begin with a vowel where Arabic writes either of these, and `anyascii` would drop them.
ARABIC_VOWELS = str.maketrans("اع", "aa")
# Chinese and Korean names have no spaces, and a syllable to each character.
SYLLABLE = re.compile("[\u3400-\u9fff\uac00-\ud7af]")
ASCII_WORD = re.compile("[a-z0-9]+")
FIRST_LETTER_BEYOND_LATIN = "\u0370"
MOST_WORDS = 10
TITLES = frozenset(("mr", "mrs", "ms", "miss", "dr", "mme", "mlle"))
# Arabic compounds are written joined or apart, and with or without the article.
COMPOUNDS = (
    (re.compile(r"\ba+bd[aeiou]*l? ?(?:[aeu]l ?)?l[ah]+\b"), "abdullah"),
    (re.compile(r"\ba+bd(?:[aeou]+(?:l|r(?= ?r)|s(?= ?s)))(?= ?[a-z]{3})"), "abd "),
    (re.compile(r"\b[ae]l (?=[a-z]{2})"), ""),
)
# Each is applied in turn to a word in Latin letters. What is left is its consonants, as they are heard.
SOUND_RULES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^[ae]l(?=[^aeioul][a-z]{2})", ""),
        (r"^ou(?=[aei])", "w"),
        (r"ph", "f"),
        (r"ohn", "on"),
        (r"chr", "kr"),
        (r"t?s?ch|c(?=[eiy])|z", "s"),
        (r"[cq]", "k"),
        (r"x", "ks"),
        (r"d?j", "g"),
        (r"v", "f"),
        (r"p", "b"),
        (r"^[aeiouy]+", "a"),
        (r"(?<=.)[aeiouyw]", ""),
        (r"thm", "sm"),
        (r"(?<=[skgtd])h+|(?<=.)h+$", ""),
        (r"(.)\1+", r"\1"),
    )
)
# Letters that spellers of one name choose between.
NEAR_LETTERS = str.maketrans("eyowcqzjv", "iiuukksgf", "h")
LEAST_RESEMBLANCE = 0.65
ACROSS_SCRIPTS = 0.8
ANOTHER_SPELLING = 0.95
FIRST_LETTERS_ONLY = 0.6


class Word(NamedTuple):
    """One word of a name."""

    # In Latin letters, whatever its script.
    spelling: str
    sound: str
    # Whether the name was written in them. Other scripts may leave out the vowels.
    is_latin: bool


def plain_words(text: str) -> list[str]:
    """Splits text into words without case, accents, vowel marks or punctuation, and with Western digits."""
    if text.isascii():
        return ASCII_WORD.findall(text.lower().replace("'", ""))
    letters = (
        str(unicodedata.digit(char, char)) if char.isalnum() or unicodedata.category(char)[0] == "M" else " "
        for char in unicodedata.normalize("NFKD", text.casefold().translate(ARABIC_VARIANTS))
        if not unicodedata.combining(char) and char not in "'’"  # noqa: RUF001
    )
    return "".join(letters).split()


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[Word, ...]:
    """Gives the words by which a name is found and compared."""
    text = " ".join(plain_words(name))
    is_latin = text.isascii() or max(text) < FIRST_LETTER_BEYOND_LATIN
    if not text.isascii():
        spaced = SYLLABLE.sub(r" \g<0> ", unicodedata.normalize("NFC", text))
        text = " ".join(plain_words(anyascii(spaced.translate(ARABIC_VOWELS)).replace("`", "")))
    for pattern, replacement in COMPOUNDS:
        text = pattern.sub(replacement, text)
    spellings = [each for each in text.split() if each not in TITLES or not is_latin] or text.split()
    return tuple([Word(each, sound_of(each), is_latin) for each in spellings[:MOST_WORDS]])


@lru_cache(maxsize=32_768)
def sound_of(spelling: str) -> str:
    """Gives what Mohamed, Muhammad and محمد have in common. A word with a digit has only its spelling."""
    if not spelling.isalpha():
        return spelling
    for pattern, replacement in SOUND_RULES:
        spelling = pattern.sub(replacement, spelling)
    return spelling


@lru_cache(maxsize=4096)
def word_resemblance(first: Word, second: Word) -> float:
    """Gives 1 for one spelling, less for another spelling of the same sound, and otherwise 0."""
    if first.spelling == second.spelling:
        return 1
    if first.sound != second.sound:
        return 0
    if first.is_latin != second.is_latin:
        return ACROSS_SCRIPTS
    one, other = (re.sub(r"(.)\1+", r"\1", word.spelling.translate(NEAR_LETTERS)) for word in (first, second))
    share = SequenceMatcher(None, one, other).ratio()
    return share * ANOTHER_SPELLING if share >= LEAST_RESEMBLANCE else 0


def typed_resemblance(typed: Word, word: Word) -> float:
    """Does the same for a word that someone searches for, which may be only the first letters of another."""
    return word_resemblance(typed, word) or (FIRST_LETTERS_ONLY if word.spelling.startswith(typed.spelling) else 0)


def resemblances(
    sought: Sequence[Word], name: Sequence[Word], compare: Callable[[Word, Word], float] = word_resemblance
) -> list[float]:
    """Says how well a name holds each of some words. Each word of the name answers for only one."""
    left = list(name)
    found = []
    for word in sorted(sought, key=lambda word: (word not in name, -len(word.spelling))):
        best, place = max(((compare(word, each), place) for place, each in enumerate(left)), default=(0, 0))
        if best:
            del left[place]
        found.append(best)
    return found


def sound_alike(first: str, second: str) -> bool:
    """Says whether two names could be one, spelt two ways, in another order, or with a word left out."""
    shorter, longer = sorted((words_of(first), words_of(second)), key=len)
    return bool(shorter) and len(shorter) >= min(2, len(longer)) and all(resemblances(shorter, longer))


def could_be_typed_for(first: str, second: str) -> bool:
    """Says whether one name could stand for the other. Nurses type a surname alone, initials, or another spelling."""
    shorter, longer = sorted((words_of(first), words_of(second)), key=len)
    initials = {word.spelling[0] for word in longer}
    whole = [word for word in shorter if len(word.spelling) > 1]
    unmatched = [word for word in whole if not resemblances([word], longer)[0]]
    abbreviated = {word.spelling for word in longer}
    return (
        len(unmatched) < len(whole)
        and all(word.spelling[0] in abbreviated for word in unmatched)
        and all(word.spelling in initials for word in shorter if word not in whole)
    )
