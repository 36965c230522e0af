"""Prepares charts. Bars are drawn as a table that a screen reader and a printer can both follow, and trends as SVG."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from math import ceil

from django.contrib.humanize.templatetags.humanize import intcomma

from okulo.reporting.periods import Period
from okulo.reporting.tallies import Tally
from okulo_dashboard.filters import part_of, percent

# The area of a trend's columns, as `report_parts.html` draws it.
TREND_WIDTH = 300
TREND_HEIGHT = 70
CEILINGS = (10, 20, 50, 100)
MONTHS_LABELLED = 4


@dataclass(frozen=True)
class Bar:
    """Holds one row of a chart. `width` is a CSS percentage."""

    label: object
    text: str
    width: str


def count_bars(counts: Iterable[tuple[object, int]]) -> list[Bar]:
    """Makes a bar for each label and count, scaled to the greatest."""
    counts = list(counts)
    most = max((count for _label, count in counts), default=0) or 1
    return [Bar(label, intcomma(count), f"{count / most:.2%}") for label, count in counts]


def share_bars(rows: Iterable[tuple[object, int, int]]) -> list[Bar]:
    """Makes a bar for each row of label, whole and part."""
    return [
        Bar(label, f"{part_of(part, whole)} ({percent(part / whole)})", f"{part / whole:.2%}")
        for label, whole, part in rows
    ]


@dataclass(frozen=True)
class Column:
    """Holds one month of a trend. Each place is a number of the chart's own units, written for SVG."""

    month: date
    tally: Tally
    left: str
    middle: str
    top: str
    height: str
    # Under some of the columns, as many as fit.
    is_labelled: bool


@dataclass(frozen=True)
class Trend:
    """Holds a chart of a share by month, whose scale runs from nought to `ceiling` percent."""

    ceiling: int
    width: str
    columns: list[Column]


def trend_chart(months: Sequence[tuple[Period, Tally]]) -> Trend:
    most = max(100 * (tally.share or 0) for _month, tally in months)
    ceiling = next(each for each in CEILINGS if each >= most)
    step = TREND_WIDTH / len(months)
    every = ceil(len(months) / MONTHS_LABELLED)
    columns = []
    for place, (month, tally) in enumerate(months):
        # A share of nought has a sliver, and a month with no share has nothing.
        height = 0 if tally.share is None else max(1, TREND_HEIGHT * 100 * tally.share / ceiling)
        places = (step * (place + 0.1), step * (place + 0.5), TREND_HEIGHT - height, height)
        left, middle, top, tall = (f"{each:.1f}" for each in places)
        columns.append(Column(month.first, tally, left, middle, top, tall, is_labelled=place % every == every // 2))
    return Trend(ceiling, f"{step * 0.8:.1f}", columns)
