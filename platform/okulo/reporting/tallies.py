"""Adds up a ledger's entries for a period and a group of people, and finds the people behind each figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from okulo.reporting.groups import AGES, SEXES
from okulo.reporting.ledger import Ledger, Table, day_number
from okulo.reporting.measures import Answer, Measure, Unit
from okulo.reporting.periods import Period

BREAKDOWNS = ("clinic", "sex", "age")
# A share of fewer than this swings too much to be compared with another.
FEW = 30

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Selection:
    """A period, and the people to count in it. None is everyone. The sex and age are numbers from `groups`."""

    period: Period
    # A site's id, or empty for people with no clinic.
    clinic: str | None = None
    sex: int | None = None
    age: int | None = None


@dataclass(frozen=True)
class Tally:
    """How many gave each answer."""

    yes: int
    no: int
    too_early: int
    left_out: int

    @classmethod
    def of(cls, counts: NDArray[Any]) -> Self:
        return cls(*counts[Answer.YES :].tolist())

    @property
    def whole(self) -> int:
        return self.yes + self.no

    @property
    def share(self) -> float | None:
        return self.yes / self.whole if self.whole else None

    @property
    def is_empty(self) -> bool:
        return not (self.whole or self.too_early or self.left_out)

    @property
    def is_few(self) -> bool:
        return 0 < self.whole < FEW


@dataclass(frozen=True)
class Entries:
    """The entries behind a figure. A slice gives each one's person and day."""

    ledger: Ledger
    # Places in the ledger, and ordinals.
    people: NDArray[Any]
    days: NDArray[Any]

    def __getitem__(self, part: slice) -> list[tuple[UUID, date]]:
        days = map(date.fromordinal, self.days[part].tolist())
        return list(zip(self.ledger.ids_of(self.people[part]), days, strict=True))


def totals(
    ledger: Ledger, measures: Sequence[Measure], selection: Selection, periods: Sequence[Period]
) -> dict[str, list[Tally]]:
    """Tallies each measure for the selected people in each of some periods, going through the ledger once."""
    counts = {measure.name: np.zeros((len(periods), len(Answer)), int) for measure in measures}
    for _year, unit, table, place, rows in _sift(ledger, measures, selection, periods):
        for name in _names(measures, unit):
            counts[name][place] += _count(table[name], rows)
    return {name: list(map(Tally.of, each)) for name, each in counts.items()}


def _count(answers: NDArray[Any], rows: Mask) -> list[int]:
    # Much quicker than picking the rows out. The others become `NOT_ASKED`.
    kept = answers * rows
    return [0, *(int(np.count_nonzero(kept == answer.value)) for answer in Answer if answer)]


def breakdowns(ledger: Ledger, measures: Sequence[Measure], selection: Selection) -> dict[str, dict[str, list[Tally]]]:
    """Tallies each measure by clinic, by sex and by age. Each list has a tally for every group, in order of number."""
    shape = (len(ledger.clinics), len(SEXES), len(AGES) + 1, len(Answer))
    cubes = {measure.name: np.zeros(shape, int) for measure in measures}
    for _year, unit, table, _place, rows in _sift(ledger, measures, selection, [selection.period]):
        picked = np.flatnonzero(rows)
        cells = np.ravel_multi_index([table[name][picked] for name in BREAKDOWNS], shape[:-1]) * len(Answer)
        for name in _names(measures, unit):
            cubes[name] += np.bincount(cells + table[name][picked], minlength=cubes[name].size).reshape(shape)
    return {
        name: {by: list(map(Tally.of, np.moveaxis(cube, axis, 0).sum((1, 2)))) for axis, by in enumerate(BREAKDOWNS)}
        for name, cube in cubes.items()
    }


def entries_behind(ledger: Ledger, measure: Measure, selection: Selection, answer: Answer) -> Entries:
    """Finds the entries that gave one answer, oldest first."""
    people = [np.empty(0, "u4")]
    days = [np.empty(0, int)]
    for year, _unit, table, _place, rows in _sift(ledger, [measure], selection, [selection.period]):
        picked = np.flatnonzero(rows & (table[measure.name] == answer.value))
        picked = picked[np.argsort(table["first"][picked], kind="stable")]
        people.append(table["person"][picked])
        days.append(table["first"][picked].astype(int) + date(year, 1, 1).toordinal())
    return Entries(ledger, np.concatenate(people), np.concatenate(days))


def _names(measures: Sequence[Measure], unit: Unit) -> list[str]:
    return [measure.name for measure in measures if measure.unit == unit]


def _sift(
    ledger: Ledger, measures: Sequence[Measure], selection: Selection, periods: Sequence[Period]
) -> Iterator[tuple[int, Unit, Table, int, Mask]]:
    """Yields, for each year and unit, the table and which of its rows each period holds, with that period's place."""
    for year in ledger.years:
        for unit in {measure.unit for measure in measures}:
            counted = [_days_counted(period, unit, ledger.today) for period in periods]
            in_year = {place: days for place, days in enumerate(counted) if days and _touches(days, year)}
            if not in_year:
                continue
            table = ledger.section(str(year))[unit]
            group = _group_in(table, ledger, selection)
            for place, days in in_year.items():
                has_begun = table["first"] <= day_number(min(days.last, date(year, 12, 31)), year)
                has_not_ended = table["last"] >= max(day_number(days.first, year), 0)
                yield year, unit, table, place, group & has_begun & has_not_ended


def _days_counted(period: Period, unit: Unit, today: date) -> Period | None:
    """The register is counted as it stood on a period's last day so far, and all else over the whole period."""
    if period.first > today:
        return None
    last = min(period.last, today)
    return Period(last if unit == Unit.PEOPLE else period.first, last)


def _touches(period: Period, year: int) -> bool:
    return period.first.year <= year <= period.last.year


def _group_in(table: Table, ledger: Ledger, selection: Selection) -> Mask:
    rows = np.ones(len(table["person"]), bool)
    if selection.clinic is not None:
        # A site that is newer than the ledger has nobody in it.
        is_known = selection.clinic in ledger.clinics
        rows &= is_known and table["clinic"] == ledger.clinics.index(selection.clinic)
    if selection.sex is not None:
        rows &= table["sex"] == selection.sex
    if selection.age is not None:
        rows &= table["age"] == selection.age
    return rows
