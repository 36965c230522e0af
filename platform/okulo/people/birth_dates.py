"""Reads dates of birth as people type them. Where day and month could be either way round, the caller must say."""

import re
from datetime import date
from typing import Literal

from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.people.names import plain_words

Order = Literal["day_first", "month_first"]
OLDEST_AGE = 120
MONTHS = (
    ("january", "janvier", "يناير"),
    ("february", "fevrier", "فبراير"),
    ("march", "mars", "مارس"),
    ("april", "avril", "ابريل"),
    ("may", "mai", "مايو"),
    ("june", "juin", "يونيو"),
    ("july", "juillet", "يوليو"),
    ("august", "aout", "اغسطس"),
    ("september", "septembre", "سبتمبر"),
    ("october", "octobre", "اكتوبر"),
    ("november", "novembre", "نوفمبر"),
    ("december", "decembre", "ديسمبر"),
)


def readings_of(text: str) -> dict[Order, date]:
    """Returns the date that the text means in each order that it can be read in. Raises ValueError if there is none."""
    without_time = re.sub(r"[ T]\d\d?:\d\d.*", "", text)
    words = " ".join(plain_words(without_time))
    without_ordinals = re.sub(r"(?<=\d)(st|nd|rd|th|er)\b", "", words)
    parts = re.findall(r"\d+|[^\d\s]+", without_ordinals)
    readings: dict[Order, date] = {}
    for order, numbers in _arrangements(parts).items():
        if born := _birth_date(*numbers):
            readings[order] = born
    if not readings:
        raise ValueError(_("is not a possible date of birth; write it like 1961-03-25"))
    return readings


def _arrangements(parts: list[str]) -> dict[Order, tuple[str, str, str]]:
    """Returns the parts as year, month and day, for each order that they could be in."""
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    if len(parts) != 3:
        return {}
    first, second, third = parts
    if len(first) == 4 and first.isdecimal():
        only = (first, second, third)
    elif not second.isdecimal():
        only = (third, second, first)
    elif not first.isdecimal():
        only = (third, first, second)
    else:
        return {"day_first": (third, second, first), "month_first": (third, first, second)}
    return {"day_first": only, "month_first": only}


def _birth_date(year: str, month: str, day: str) -> date | None:
    today = timezone.localdate()
    months = () if month.isdecimal() else enumerate(MONTHS, 1)
    named = [number for number, names in months if any(name.startswith(month) for name in names)]
    try:
        # Of the two centuries that a short year could be in, the later that is not in the future.
        full_year = today.year - (today.year - int(year)) % 100 if len(year) == 2 else int(year)
        born = date(full_year, named[0] if len(named) == 1 and len(month) > 2 else int(month), int(day))
    except ValueError, OverflowError:
        return None
    return born if born <= today and born.year >= today.year - OLDEST_AGE else None


def short_year_is_ambiguous(text: str, born: date) -> bool:
    """Tells whether a two-digit year fits both centuries, as for a small child or a centenarian."""
    return not re.search(r"\d{4}", text) and born.year - 100 >= timezone.localdate().year - OLDEST_AGE
