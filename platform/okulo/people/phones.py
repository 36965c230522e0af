"""Phone numbers. They are stored as they were typed, and read with the campaign's country when they are used."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import phonenumbers

MOST_DIGITS = 15
LEAST_DIGITS = 6
POSSIBLE_DIGITS = range(LEAST_DIGITS, MOST_DIGITS + 1)
# The shortest national numbers in wide use have this many, and no country code or leading zero reaches into them.
LAST_DIGITS = 7
BETWEEN_NUMBERS = re.compile(
    r"\s*(?:[/,;|&\n،]|\bor\b|\bou\b|\band\b|\bet\b)\s*|(?<=\d{7})\s+(?=\+?\d{7})", re.IGNORECASE
)
NUMBER = re.compile(r"\+?[\d\s().+\-‐-―]+")  # noqa: RUF001 - the dashes that word processors put in


def phones_of(identity: Mapping[str, Any]) -> list[str]:
    """Lists a person's phone numbers, the main one first."""
    return list(dict.fromkeys(filter(None, (identity.get("phone"), *identity.get("other_phones", ())))))


def international(phone: str, country: str) -> str | None:
    """Writes a number as gateways and `tel:` links take it, like +233244550001, or gives None if it can't be one."""
    try:
        number = phonenumbers.parse(phone, country or None)
    except phonenumbers.NumberParseException:
        return None
    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return None
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def is_phone_number(text: str, country: str) -> bool:
    """Says whether text is one number that could be rung. With no country to go by, only its digits are counted."""
    digits = digits_of(text)
    if not NUMBER.fullmatch(text) or len(set(digits)) < 2 or len(digits) < LEAST_DIGITS:
        return False
    prefix = "+" if "+" in text else ""
    if country or prefix:
        # Only the length and the first digits bear on it, so a roster's numbers need few look-ups.
        return _is_possible(prefix + digits[:-LEAST_DIGITS] + "5" * LEAST_DIGITS, country)
    return len(digits) <= MOST_DIGITS


@lru_cache(maxsize=4096)
def _is_possible(number: str, country: str) -> bool:
    return international(number, country) is not None


def split_phones(text: str) -> list[str]:
    """Takes apart a cell or a field that holds several numbers."""
    return [number for part in BETWEEN_NUMBERS.split(text) if part for number in _halves(part)]


def _halves(text: str) -> list[str]:
    """Parts two numbers with only a space between them, if the digits are too many for one and divide evenly."""
    if len(text) > MOST_DIGITS and len(digits_of(text)) > MOST_DIGITS:
        for space in re.finditer(" ", text[:100]):
            first = text[: space.start()]
            second = text[space.end() :]
            if len(digits_of(first)) == len(digits_of(second)):
                return [first, second]
    return [text]


def digits_of(text: str) -> str:
    if text.isascii():
        return text if text.isdecimal() else "".join(filter(str.isdecimal, text))
    return str(phonenumbers.normalize_digits_only(text))


def numbers_of(identity: Mapping[str, Any]) -> list[str]:
    """Gives the digits of each number by which a person may be found, even one that failed its check."""
    typed = phones_of(identity)
    if "unchecked" in identity:
        typed += split_phones(identity["unchecked"].get("phone", ""))
    return [digits for digits in map(digits_of, typed) if len(digits) in POSSIBLE_DIGITS]


def same_number(first: str, second: str) -> bool:
    """Says whether two numbers are one, though either may lack its country code or leading zero."""
    shorter, longer = sorted((digits_of(first).lstrip("0"), digits_of(second).lstrip("0")), key=len)
    return longer.endswith(shorter) if len(shorter) >= LAST_DIGITS else shorter == longer
