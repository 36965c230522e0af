"""Reads a roster's cells as people fill them in. Each reader raises ValueError for text that it can't use."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

from django.utils import timezone

from okulo.exchange.roster.columns import is_french_or_arabic, key_of
from okulo.people.birth_dates import OLDEST_AGE, Order, readings_of, short_year_is_ambiguous

BLANKS = frozenset(
    (
        "",
        "na",
        "none",
        "nil",
        "null",
        "nan",
        "unknown",
        "unk",
        "nk",
        "notknown",
        "never",
        "inconnu",
        "neant",
        "jamais",
        "لايوجد",
        "غيرمعروف",
    )
)
WORDS = {
    "sex": {
        "female": "f, female, woman, femme, féminin, أنثى",
        "male": "m, male, man, h, homme, masculin, ذكر",
        "other": "other, autre, آخر",
    },
    "messages": {"yes": "yes, y, true, 1, oui, نعم", "no": "no, n, false, 0, non, لا"},
    "diabetes": {
        "type_1": "1, i, type 1, type i, t1, t1d, t1dm, dm1, dt1, النوع الأول",
        "type_2": "2, ii, type 2, type ii, t2, t2d, t2dm, dm2, dt2, النوع الثاني",
        "gestational": "gestational, gdm, gestationnel, سكري الحمل",
        "other": "other, autre, آخر",
        "": "yes, y, oui, نعم",
    },
    "language": {"en": "english, anglais", "fr": "french, français", "ar": "arabic, arabe"},
    "status": {
        "": "active, alive, actif, vivant, نشط",
        "hospital_care": "hospital, hospital care, under hospital care, suivi à l'hôpital",
        "declined": "declined, refused, opted out, refus, رفض",
        "moved": "moved, moved away, transferred, transferred out, relocated, déménagé, transféré, انتقل",
        "died": "died, dead, deceased, décédé, décédée, متوفى, متوفي, توفي",
    },
}
MEANINGS = {
    column: {key_of(word): value for value, words in values.items() for word in words.split(",")}
    for column, values in WORDS.items()
}
# Spreadsheets count days from here, and show the count when a cell loses its format.
SPREADSHEET_EPOCH = date(1899, 12, 30)
# Spreadsheets are told to keep a leading zero with an apostrophe or with ="…", and may add ".0" to a number.
SPREADSHEET_MARKS = re.compile(r"""^'|^="(.*)"$|^(\d+)\.0$""")
ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+|\d[.,]\d+E\d+", re.IGNORECASE)
# A terminal's colour codes, the padding of fixed-width exports, and marks of direction.
INVISIBLE = re.compile("\x1b\\[[0-9;]*m|\0+$|[\x01-\x1f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


def is_blank(text: str) -> bool:
    """Says whether a cell only says that it has nothing to say, as "N/A" and "-" do."""
    return len(text) < 12 and key_of(text) in BLANKS


def unmarked(text: str) -> str:
    return SPREADSHEET_MARKS.sub(r"\1\2", text if text.isprintable() else INVISIBLE.sub("", text))


def meaning(column: str, text: str) -> str:
    """Reads a cell that holds one of a few words."""
    try:
        return MEANINGS[column][key_of(text)]
    except KeyError as error:
        raise ValueError(text) from error


def year_from_count(text: str) -> int:
    """Reads an age or a duration, as the year in which it began. A year is stored, since an age goes out of date."""
    count = re.fullmatch(r"(\d{1,3})(?:[.,]\d+)? ?(?:y|yrs?|years?|ans?|سنة)?\.?", text, re.IGNORECASE)
    if not count or int(count[1]) > OLDEST_AGE:
        raise ValueError(text)
    return timezone.localdate().year - int(count[1])


def days_of(text: str, order: Order | None) -> list[date]:
    """Gives the days that a cell could mean, the earliest first. There are two only if its order is unknown."""
    if serial := re.fullmatch(r"(\d{5})(?:[.,]\d+)?", text):
        return [SPREADSHEET_EPOCH + timedelta(int(serial[1]))]
    readings = readings_of(text)
    if order and order not in readings:
        raise ValueError(text)
    return [readings[order]] if order else sorted(set(readings.values()))


def birth_of(text: str, order: Order | None) -> dict[str, object]:
    """Reads a date or a year of birth. Of a date that could be read two ways, only the year is taken."""
    if re.fullmatch(r"\d{4}", text):
        return {"year_of_birth": int(text)}
    days = days_of(text, order)
    if short_year_is_ambiguous(text, days[0]):
        raise ValueError(text)
    return {"year_of_birth": days[0].year} if len(days) > 1 else {"date_of_birth": days[0].isoformat()}


def day_of(text: str, order: Order | None) -> date:
    """Reads the day of a past event. Where it is vague, the earliest is taken, so that nobody is recalled late."""
    if re.fullmatch(r"\d{4}", text):
        return date(int(text), 1, 1)
    if month := re.fullmatch(r"(\d{4})[-/](\d\d?)", text):
        return date(int(month[1]), int(month[2]), 1)
    if month := re.fullmatch(r"(\w+)[-/ ](\d{4})", text):
        return days_of(f"1 {month[1]} {month[2]}", "day_first")[0]
    return days_of(text, order)[0]


def date_order_in(dates: Iterable[str], headings: Iterable[str]) -> tuple[Order | None, str]:
    """Works out a file's order of day and month. Where it can't, it gives a date that could be read two ways."""
    shown: set[Order] = set()
    ambiguous = ""
    for text in dates:
        with suppress(ValueError):
            readings = readings_of(text)
            if len(readings) == 1:
                shown.update(readings)
            elif len(set(readings.values())) > 1:
                ambiguous = ambiguous or text
    for heading in () if shown else headings:
        if re.search(r"mm\W?dd", heading, re.IGNORECASE) and not re.search(r"y\W?mm", heading, re.IGNORECASE):
            shown.add("month_first")
        elif re.search(r"(dd|jj)\W?mm", heading, re.IGNORECASE) or is_french_or_arabic(heading):
            shown.add("day_first")
    return (shown.pop(), "") if len(shown) == 1 else (None, ambiguous)
