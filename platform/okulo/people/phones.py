"""Phone numbers. They are stored as they were typed, and read with the campaign's country when they are used."""

from collections.abc import Mapping
from typing import Any

import phonenumbers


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
