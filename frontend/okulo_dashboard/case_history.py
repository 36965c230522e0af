"""The readings of a case, each with the reader's note and numbered marks."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

from okulo.grading.models import Reading


@dataclass(frozen=True)
class Mark:
    """A spot that a reader marked. Its place is in fractions of the image's width and height."""

    number: int
    by: str
    capture: str
    x: float
    y: float
    note: str
    # Counted from 0. Only a mark on an OCT volume has one, and none from Okulo 0.1 does.
    slice: int | None = None


@dataclass(frozen=True)
class Entry:
    """One reading, with its remarks unsealed."""

    reading: Reading
    reason: str
    note: str
    marks: list[Mark]


def history_of(readings: Iterable[Reading]) -> list[Entry]:
    """Numbers the marks through the whole case, so that a number on an image names one note."""
    numbers = count(1)
    entries = []
    for reading in readings:
        remarks = reading.unseal_json("remarks")
        marks = [Mark(next(numbers), str(reading.reader), **each) for each in remarks.get("marks", ())]
        entries.append(Entry(reading, remarks.get("reason", ""), remarks.get("note", ""), marks))
    return entries
