"""The countries that a campaign can be in, named in the reader's language."""

from babel import Locale
from django.utils.translation import get_language
from phonenumbers import SUPPORTED_REGIONS


def country_choices() -> list[tuple[str, str]]:
    names = Locale.parse(get_language() or "en", sep="-").territories
    return sorted(((code, names[code]) for code in SUPPORTED_REGIONS), key=lambda choice: choice[1])
