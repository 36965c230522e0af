"""Finds the dates in the name of a file or a folder."""

import re
from contextlib import suppress
from datetime import date

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# An earlier date in a name is a birthday.
EARLIEST_YEAR = 2000
DAY = r"(?:0?[1-9]|[12]\d|3[01])"
TWO_DIGIT_DAY = r"(?:0[1-9]|[12]\d|3[01])"
MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*"
YEAR = r"(?:19|20)\d\d"
TIME = r"(?:[T_ -]?(?:at )?(?:[01]\d|2[0-3])(?P<colon>[-_.:h]?)[0-5]\d(?P=colon)[0-5]\d(?:\.?\d{3})?)?"
FORMS = (
    rf"(?P<year_first>{YEAR}(?P<gap>[-_. ]?)(?:0[1-9]|1[0-2])(?P=gap){TWO_DIGIT_DAY}|{YEAR}[-.]{DAY}[-.]{DAY})",
    rf"(?P<year_last>{DAY}(?P<mark>[-_. ]){DAY}(?P=mark){YEAR}|{TWO_DIGIT_DAY}{{2}}20[1-3]\d)",
    rf"(?P<worded>{DAY}[-_ ]?{MONTH}[-_ ]?{YEAR}|(?<![a-z]){MONTH}[- ]{DAY},?[- ]{YEAR})",
    r"(?P<short>\d\d[-.]\d\d[-.]\d\d)",
)
DATE = re.compile(rf"(?<!\d)(?:{'|'.join(FORMS)}){TIME}(?!\d)", re.IGNORECASE | re.ASCII)


def dates_in(name: str) -> set[date | str]:
    """Gives each date on which a photograph could have been taken. One that reads two ways is left as text."""
    found = map(_read, DATE.finditer(name))
    return {each for each in found if isinstance(each, str) or each.year >= EARLIEST_YEAR}


def _read(match: re.Match[str]) -> date | str:
    if text := match["year_first"]:
        numbers = [text[:4], text[4:6], text[6:]] if text.isdecimal() else re.findall(r"\d+", text)
        return _only_date(text, [numbers])
    if text := match["year_last"]:
        first, second, year = [text[:2], text[2:4], text[4:]] if text.isdecimal() else re.findall(r"\d+", text)
        return _only_date(text, [[year, first, second], [year, second, first]])
    if text := match["worded"]:
        day, year = re.findall(r"\d+", text)
        month = 1 + MONTHS.index(re.findall("[a-z]{3}", text.lower())[0])
        return _only_date(text, [[year, str(month), day]])
    return match["short"]


def _only_date(text: str, readings: list[list[str]]) -> date | str:
    dates = set()
    for reading in readings:
        with suppress(ValueError):
            dates.add(date(*map(int, reading)))
    is_birthday = bool(dates) and min(dates).year < EARLIEST_YEAR
    return dates.pop() if len(dates) == 1 or is_birthday else text
