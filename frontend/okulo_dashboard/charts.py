"""Prepares bar charts, which `bars.html` draws as a table that a screen reader and a printer can both follow."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.humanize.templatetags.humanize import intcomma

from okulo_dashboard.filters import part_of, percent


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
