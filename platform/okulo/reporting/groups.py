"""The groups by which a report is broken down. In each list, the first is for people whose group is unknown."""

from bisect import bisect_right
from itertools import pairwise

from django.utils.translation import gettext as _

from okulo.people.models import Sex

SEXES = ("", *Sex.values)
# The age at which each band starts.
AGES = (0, 20, 40, 50, 60, 70)


def age_band(birth_year: int | None, year: int) -> int:
    """Numbers the band of the age that a person reaches in a year. Only the year of their birth is unsealed."""
    return bisect_right(AGES, year - birth_year) if birth_year else 0


def sex_labels() -> list[str]:
    return [_("Not stated"), *map(str, Sex.labels)]


def age_labels() -> list[str]:
    closed = [_("%(first)s to %(last)s") % {"first": first, "last": after - 1} for first, after in pairwise(AGES)]
    return [_("Not stated"), *closed, _("%(age)s and over") % {"age": AGES[-1]}]
