"""Says what an import does with each row. A report is kept in no language, and put into words when it is shown."""

import gzip
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from django.utils.translation import gettext as _

from okulo.clinical.person_status import PersonStatus
from okulo.exchange.roster.outcomes import Outcome, Why
from okulo.exchange.roster.rows import Row
from okulo.people.details import LABELS

UNTIDY = "untidy"


class Column(NamedTuple):
    heading: str
    holds: str
    example: str


@dataclass
class Summary:
    """How a file was read, and how many rows have each outcome."""

    # Why the file couldn't be read or imported.
    error: str = ""
    heading_row: int | None = None
    columns: list[Column] = field(default_factory=list)
    has_names: bool = False
    counters: list[str] = field(default_factory=list)
    date_order: str | None = None
    ambiguous_date: str = ""
    new_clinics: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    # How many rows have a cell that wasn't taken.
    untidy: int = 0

    def remarks(self) -> Iterator[str]:
        """Yields what the user should know about the file as a whole."""
        for heading in self.counters:
            yield _("“%(heading)s” only counts the rows, so it is not taken for record numbers.") % {"heading": heading}
        if self.new_clinics:
            yield _("These clinics are added to the campaign's sites: %(names)s.") % {
                "names": ", ".join(self.new_clinics)
            }
        if self.ambiguous_date:
            question = _(
                "Does the day or the month come first in %(date)s? Until you say, such a birth counts by its year."
            )
            yield question % {"date": self.ambiguous_date}


def notes_on(row: Row) -> list[str]:
    """Puts into words why a row has its outcome, and which of its cells were and weren't taken."""
    notes = [row.why.label] if row.why else []
    if row.like_line:
        notes.append(_("See row %(row)s.") % {"row": row.like_line})
    if changed := [str(LABELS[name]) for name in row.changed if name in LABELS]:
        notes.append(_("Taken from the file: %(details)s.") % {"details": ", ".join(changed)})
    if status := row.identity.get("listed_as"):
        notes.append(_("The file gives their status as “%(status)s”.") % {"status": PersonStatus(status).label})
    if row.passed_over:
        differing = ", ".join(str(LABELS[name]) for name in row.passed_over)
        notes.append(_("The register differs, and is kept: %(details)s.") % {"details": differing})
    for name, text in row.identity.get("unchecked", {}).items():
        notes.append(_("%(detail)s “%(text)s” couldn't be used.") % {"detail": LABELS[name], "text": text})
    return notes


def pack(summary: Summary, rows: Iterable[Row] = ()) -> bytes:
    """Writes a report as compressed lines, each beginning with what rows are picked by, so that a page parses few."""
    packed = io.BytesIO()
    with gzip.open(packed, "wt", compresslevel=1, encoding="ascii", newline="\n") as file:
        print(json.dumps(asdict(summary)), file=file)
        for row in rows:
            person = row.person_id and row.person_id.hex
            values = [row.line, row.identity, row.why, row.outcome, person, row.like_line, row.changed, row.passed_over]
            print(f"{row.outcome.value} {UNTIDY if row.is_untidy else ''}\t{json.dumps(values)}", file=file)
    return packed.getvalue()


def unpack(packed: bytes, tag: str = "", start: int = 0, count: int = 0) -> tuple[Summary, list[Row]]:
    """Gives a report's summary, and some of the rows that have an outcome, or are untidy."""
    lines = gzip.GzipFile(fileobj=io.BytesIO(packed))
    stored = json.loads(next(lines))
    summary = Summary(**stored | {"columns": [Column(*each) for each in stored["columns"]]})
    wanted = tag.encode()
    chosen = (line for line in lines if not tag or wanted in line[: line.index(b"\t")].split())
    return summary, [_row(json.loads(line.partition(b"\t")[2])) for line in islice(chosen, start, start + count)]


def _row(values: list[Any]) -> Row:
    line, identity, why, outcome, person, like_line, changed, passed_over = values
    person_id = UUID(person) if person else None
    return Row(line, identity, why and Why(why), Outcome(outcome), person_id, like_line, changed, passed_over)
