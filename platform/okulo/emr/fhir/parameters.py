"""Reads the values of FHIR's search parameters: lists, tokens, references and dates."""

import re
from datetime import datetime
from uuid import UUID

from dateutil.parser import isoparse
from dateutil.relativedelta import relativedelta
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.common.errors import Refusal, RefusedError

DATE = re.compile(
    r"(?P<prefix>eq|ne|gt|lt|ge|le|sa|eb)?"
    r"(?P<moment>(?P<year>\d{4})(?P<month>-\d\d(?P<day>-\d\d"
    r"(?P<minute>T\d\d:\d\d(?P<second>:\d\d(?P<fraction>\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)?)?)?)?)",
    re.ASCII,
)
PRECISIONS = ("second", "minute", "day", "month", "year")
YEARS = range(1800, 3000)


def unreadable(name: str) -> RefusedError:
    return RefusedError(Refusal.invalid, _("The value of “%(name)s” can't be read.") % {"name": name})


def alternatives(value: str) -> list[str]:
    """Splits a value at its commas, any part of which may match. A backslash keeps a comma or a bar as it is."""
    return [re.sub(r"\\([,|$\\])", r"\1", each).strip() for each in re.findall(r"(?:\\.|[^,])+", value)]


def ids_in(reference: str) -> list[UUID]:
    """Reads an id, alone or at the end of a reference. One that can't be read gives none, and so finds nothing."""
    try:
        return [UUID(reference.rpartition("/")[2][:36])]
    except ValueError:
        return []


def in_period(name: str, column: str, value: str) -> Q:
    """Matches a column with a date parameter. A date stands for the whole of its year, day or second."""
    # A plus sign that was not escaped arrives as a space.
    match = DATE.fullmatch(value.replace(" ", "+"))
    if match is None or int(match["year"]) not in YEARS:
        raise unreadable(name)
    try:
        start = isoparse(match["moment"])
    except ValueError as error:
        raise unreadable(name) from error
    start = start if timezone.is_aware(start) else timezone.make_aware(start)
    end = _end_of(start, match)
    before = Q(**{f"{column}__lt": start})
    after = Q(**{f"{column}__gte": end})
    from_start = Q(**{f"{column}__gte": start})
    to_end = Q(**{f"{column}__lt": end})
    conditions = {
        "gt": after,
        "sa": after,
        "lt": before,
        "eb": before,
        "ge": from_start,
        "le": to_end,
        "ne": before | after,
    }
    return conditions.get(match["prefix"], from_start & to_end)


def _end_of(start: datetime, match: re.Match[str]) -> datetime:
    if fraction := match["fraction"]:
        return start + relativedelta(microseconds=10 ** max(7 - len(fraction), 0))
    precision = next(each for each in PRECISIONS if match[each])
    return start + relativedelta(**{f"{precision}s": 1})  # type: ignore[arg-type]
