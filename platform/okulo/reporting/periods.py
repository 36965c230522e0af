"""The stretches of days that a report covers."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from dateutil.relativedelta import relativedelta

FEWEST_MONTHS_CHARTED = 12
MOST_MONTHS_CHARTED = 36


@dataclass(frozen=True)
class Period:
    """The days from a first to a last, both included."""

    first: date
    last: date

    @classmethod
    def of_months(cls, months: int, day: date, back: int = 0) -> Self:
        """Gives the calendar month, quarter, half or year that holds a day, or one that is some way before it."""
        first = date(day.year, day.month - (day.month - 1) % months, 1) - relativedelta(months=months * back)
        return cls(first, first + relativedelta(months=months, days=-1))

    @classmethod
    def year_to(cls, last: date) -> Self:
        return cls(last - relativedelta(years=1) + timedelta(days=1), last)

    def months_charted(self) -> list[Period]:
        """Gives the months of a trend: those of this period, and enough before it to make a year."""
        own = 12 * (self.last.year - self.first.year) + self.last.month - self.first.month + 1
        count = min(max(own, FEWEST_MONTHS_CHARTED), MOST_MONTHS_CHARTED)
        months = [Period.of_months(1, self.last, back) for back in reversed(range(count))]
        return [Period(month.first, min(month.last, self.last)) for month in months]
