"""Everything that a campaign's measures count, as arrays from which any period and group is added up at once.

A small campaign's ledger is made on request. A large one's is stored in parts, by year and by batch of people, so that
neither making nor reading it takes more memory as the years go by.
"""

import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Any
from uuid import UUID

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from okulo.campaigns.models import Campaign
from okulo.care.histories import histories_of
from okulo.people.models import Person, is_of_the_tray
from okulo.reporting.counting import entries_of
from okulo.reporting.groups import SEXES, age_band
from okulo.reporting.measures import Unit, measures_of
from okulo.reporting.models import LedgerPart, Snapshot

REPORT = "ledger"
PEOPLE_A_PART = 5000
# The section that holds people's ids. Each other section is a year, with a table for each unit.
IDS = "ids"
ID = np.dtype([("id", "V16")])
# `person` is a place in the ids, and the days count from the start of the year.
COMMON = [("person", "u4"), ("first", "u2"), ("last", "u2"), ("clinic", "u2"), ("sex", "u1"), ("age", "u1")]
ROWS = {unit: np.dtype(COMMON + [(name, "u1") for name in measures_of(unit)]) for unit in Unit}
ANSWERS = {unit: measures_of(unit) for unit in Unit}

type Part = dict[str, NDArray[Any]]
type Table = dict[str, NDArray[Any]]
type Section = dict[str, Table]


class NotReadyError(Exception):
    """Raised while a large campaign has no whole ledger: its first is being made, or one has just been replaced."""


@dataclass(frozen=True)
class Ledger:
    """A campaign's entries, as they stood at a moment."""

    at: datetime
    is_snapshot: bool
    # The id of the site that each clinic number stands for. The first is empty, for people with no clinic.
    clinics: Sequence[str]
    years: Sequence[int]
    section: Callable[[str], Section]

    @property
    def today(self) -> date:
        return timezone.localdate(self.at)

    def ids_of(self, people: NDArray[Any]) -> list[UUID]:
        return [UUID(bytes=bytes(each)) for each in self.section(IDS)[IDS]["id"][people]] if len(people) else []


def day_number(day: date, year: int) -> int:
    return (day - date(year, 1, 1)).days


def live_ledger(campaign: Campaign) -> Ledger:
    """Makes a ledger in memory."""
    at = timezone.now()
    clinics = _clinics_of(campaign)
    parts = defaultdict(list)
    for name, part in _parts_of(campaign, clinics, timezone.localdate(at)):
        parts[name].append(part)
    sections = {name: _join(each) for name, each in parts.items()}
    return Ledger(at, is_snapshot=False, clinics=clinics, years=_years(sections), section=sections.__getitem__)


def stored_ledger(snapshot: Snapshot) -> Ledger:
    counts = snapshot.figures["parts"]

    def section(name: str) -> Section:
        return _read(snapshot.campaign_id, snapshot.at, name, counts[name])

    clinics = snapshot.figures["clinics"]
    return Ledger(snapshot.at, is_snapshot=True, clinics=clinics, years=_years(counts), section=section)


def store_ledger(campaign: Campaign) -> None:
    """Makes a new stored ledger. Each part is its own short transaction, and the old ledger serves until the end."""
    at = timezone.now()
    clinics = _clinics_of(campaign)
    in_use = campaign.snapshots.filter(report=REPORT).values("at")
    campaign.ledger_parts.exclude(at__in=in_use).delete()
    counts: Counter[str] = Counter()
    for name, part in _parts_of(campaign, clinics, timezone.localdate(at)):
        content = io.BytesIO()
        np.savez_compressed(content, allow_pickle=False, **part)
        campaign.ledger_parts.create(at=at, section=name, number=counts[name], arrays=content.getvalue())
        counts[name] += 1
    figures = {"clinics": clinics, "parts": counts}
    campaign.snapshots.update_or_create(report=REPORT, defaults={"at": at, "figures": figures})
    campaign.ledger_parts.exclude(at=at).delete()


# Room for the two years that a trend touches, and the ids.
@lru_cache(maxsize=3)
def _read(campaign_id: UUID, at: datetime, name: str, count: int) -> Section:
    stored = LedgerPart.objects.filter(campaign=campaign_id, at=at, section=name).order_by("number")
    parts = [dict(np.load(io.BytesIO(each))) for each in stored.values_list("arrays", flat=True).iterator(20)]
    if len(parts) != count:
        raise NotReadyError
    return _join(parts)


def _join(parts: Sequence[Part]) -> Section:
    """Joins parts into whole columns, which are many times quicker to sift than rows."""
    return {
        table: {column: np.concatenate([part[table][column] for part in parts]) for column in rows.dtype.names or ()}
        for table, rows in parts[0].items()
    }


def _years(sections: Iterable[str]) -> list[int]:
    return sorted(int(name) for name in sections if name != IDS)


def _clinics_of(campaign: Campaign) -> list[str]:
    return ["", *map(str, campaign.site_set.values_list("id", flat=True))]


def _parts_of(campaign: Campaign, clinics: Sequence[str], today: date) -> Iterator[tuple[str, Part]]:
    register = campaign.people.filter(merged_into=None).values_list("id", flat=True)
    ids = np.fromiter((each.bytes for each in register.iterator(PEOPLE_A_PART)), "V16")
    # In order of id, each batch reads one stretch of every index.
    ids.sort()
    numbers = {UUID(clinic): number for number, clinic in enumerate(clinics) if clinic}
    for start in range(0, len(ids), PEOPLE_A_PART):
        batch = ids[start : start + PEOPLE_A_PART]
        yield IDS, {IDS: batch.view(ID)}
        places = {UUID(bytes=bytes(each)): place for place, each in enumerate(batch, start)}
        for year, rows in _rows_of(places, numbers, today).items():
            yield str(year), {unit.value: np.array(rows[unit], ROWS[unit]) for unit in Unit}


def _rows_of(places: dict[UUID, int], clinics: dict[UUID, int], today: date) -> dict[int, dict[Unit, list[Any]]]:
    """Gives some people's entries as rows, by year and unit."""
    histories = histories_of(places)
    rows: dict[int, dict[Unit, list[Any]]] = defaultdict(lambda: defaultdict(list))
    people = Person.objects.filter(id__in=places).annotate(is_unmatched=is_of_the_tray("id"))
    for person, sex, clinic, is_unmatched in people.values_list("id", "sex", "next_step__clinic", "is_unmatched"):
        history = histories[person]
        place = places[person]
        groups = (clinics.get(clinic, 0), SEXES.index(sex))
        for unit, first, last, answers in entries_of(history, today):
            # Its screenings and referrals do count, so that leaving them in the tray flatters no figure.
            if is_unmatched and unit == Unit.PEOPLE:
                continue
            year = first.year
            days = (day_number(first, year), day_number(last, year))
            age = age_band(history.birth_year, year)
            rows[year][unit].append((place, *days, *groups, age, *map(answers.__getitem__, ANSWERS[unit])))
    return rows
