"""Compares record numbers as people type them: in any case, and with or without punctuation, zeros or a prefix."""

import re
from functools import lru_cache

from okulo.people.names import plain_words

NOT_1_TO_9 = re.compile("[^1-9]")
LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


def strictly(number: str) -> str:
    """Gives the form in which two numbers are certainly one. Punctuation stays: 1-23 and 12-3 are two people's."""
    return "".join(number.casefold().split())


@lru_cache
def loosely(number: str) -> str:
    """Gives what MRN-007 and mrn7 have in common."""
    return LEADING_ZEROS.sub("", "".join(plain_words(number)))


def core_of(number: str) -> str:
    """Gives what is the same in every way of typing a number: its digits other than zeros, if it has any."""
    plain = loosely(number)
    return NOT_1_TO_9.sub("", plain) or plain


def could_mean(typed: str, number: str) -> bool:
    """Says whether someone who typed this could have meant a number. They may leave out its letters."""
    if not re.search("[^0-9]", loosely(typed)):
        number = re.sub(r"[^\W\d]", " ", number)
    return bool(loosely(typed)) and not _forms(typed).isdisjoint(_forms(number))


def _forms(number: str) -> set[str]:
    return {loosely(number), "".join(map(loosely, plain_words(number)))}
