"""Finds the table in a roster's file: its sheet or delimiter, its headings, and what each column holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

from django.utils.translation import gettext as _

from okulo.common.errors import OperatorError
from okulo.common.table_files import is_workbook, text_of
from okulo.common.tables import DELIMITERS, HEADER_WITHIN, Record, first_records, records_of_text
from okulo.common.workbooks import MOST_COLUMNS, sheets_of
from okulo.exchange.roster.columns import NAME_PARTS, REPEATABLE, column_of, guess_columns, is_vague_number, key_of
from okulo.people.birth_dates import Order

LARGEST_FILE = 40_000_000
MOST_ROWS = 250_000
# A row is held as one string, with this between its cells. As lists, a large roster's would take three times the room.
BETWEEN_CELLS = "\x1f"


@dataclass(frozen=True)
class Options:
    """What a user has said about a roster. The rest is read from the file."""

    encoding: str = "utf-8-sig"
    # The line that holds the headings, or 0 if there are none.
    heading_row: int | None = None
    # What a column holds, by its heading or its number from 1. An empty value leaves it out.
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: Order | None = None
    # Whether the file's details replace those of the register, where both have one.
    overwrite: bool = False


@dataclass
class Sheet:
    """A roster's table, as text."""

    heading_row: int
    headings: list[str]
    columns: list[str]
    lines: list[tuple[int, str]]
    # The headings of the columns that were left out because they only count the rows.
    counters: list[str] = field(default_factory=list)

    def cells(self, place: int) -> Iterator[str]:
        """Yields each cell of one column that isn't empty."""
        rows = (text.split(BETWEEN_CELLS, place + 1) for _line, text in self.lines)
        return (cells[place] for cells in rows if len(cells) > place and cells[place])

    @property
    def has_names(self) -> bool:
        return any(column in NAME_PARTS for column in self.columns)


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise OperatorError(_("The file is larger than the limit of 40 MB. Split it."))


def read_sheet(content: bytes, options: Options) -> Sheet:
    """Reads a roster's table. Raises OperatorError where the file as a whole can't be read."""
    check_size(len(content))
    finder = _from_workbook if is_workbook(content) else _from_text
    (heading_row, headings), records = finder(content, options)
    filled = ((line, cells) for line, cells in records if line > heading_row and any(map(str.strip, cells)))
    lines = [(line, _joined(cells)) for line, cells in islice(filled, MOST_ROWS + 1)]
    if len(lines) > MOST_ROWS:
        raise OperatorError(_("The file has more than the limit of 250,000 rows. Split it."))
    if not lines:
        raise OperatorError(_("The file lists nobody."))
    headings = [" ".join(each.split())[:200] for each in headings]
    if len(headings) > MOST_COLUMNS:
        raise OperatorError(_("The file has more than the limit of 200 columns."))
    sheet = Sheet(heading_row, headings, guess_columns(headings), lines)
    _find_record_numbers(sheet)
    _apply(options.columns, sheet)
    return sheet


def _joined(cells: list[str]) -> str:
    """Tidies white space. The mark between cells counts as such, so none is left inside one."""
    return BETWEEN_CELLS.join([" ".join(cell.split()) for cell in cells])


def _from_text(content: bytes, options: Options) -> tuple[Record, Iterator[Record]]:
    text = text_of(content, options.encoding)
    headers = {delimiter: _header(first_records(text, delimiter), options) for delimiter in DELIMITERS}
    delimiter = max(headers, key=lambda each: _likelihood(headers[each], options))
    line, headings = headers[delimiter]
    return (line, headings), records_of_text(text, delimiter, line, len(headings))


def _from_workbook(content: bytes, options: Options) -> tuple[Record, Iterator[Record]]:
    tables = {}
    for title, records in sheets_of(content).items():
        if top := list(islice(records, HEADER_WITHIN)):
            line, headings = _header(top, options)
            # A column may have cells and no heading.
            width = max(len(cells) for _line, cells in top)
            tables[title] = (line, headings + [""] * (width - len(headings))), chain(top, records)
    lists = [title for title, (header, _rest) in tables.items() if set(map(column_of, header[1])) & set(NAME_PARTS)]
    if len(lists) > 1:
        message = _("Several sheets hold a list (%(names)s). Save each as a file of its own.")
        raise OperatorError(message % {"names": ", ".join(lists)})
    if not tables:
        raise OperatorError(_("The file lists nobody."))
    return tables[lists[0]] if lists else max(tables.values(), key=lambda table: _likelihood(table[0], options))


def _header(top: list[Record], options: Options) -> Record:
    """Picks the record that holds the headings. Where there are none, it gives blank ones, at line 0."""
    stated = [record for record in top if record[0] == options.heading_row]
    if stated or options.heading_row is None:
        return max(stated or top, key=lambda record: _likelihood(record, options), default=(0, []))
    return options.heading_row, [""] * max((len(cells) for _line, cells in top), default=0)


def _likelihood(record: Record, options: Options) -> tuple[int, int, int]:
    """Ranks a record as the header. Among equals, `max` takes the first."""
    cells = record[1][: MOST_COLUMNS + 1]
    named = {key_of(heading) for heading in options.columns if not heading.isdecimal()}
    known = sum(bool(column_of(cell)) or is_vague_number(cell) or key_of(cell) in named for cell in cells)
    return known, (not known) * sum(map(bool, cells)), len(cells) * (not any(cells))


def _find_record_numbers(sheet: Sheet) -> None:
    """Takes a column headed ID or No. for record numbers, unless it runs 1, 2, 3, as it will in next month's file."""
    for place, heading in enumerate(sheet.headings):
        if is_vague_number(heading) and "reference" not in sheet.columns:
            numbers = (cell.removesuffix(".0").removesuffix(".") for cell in sheet.cells(place) if cell[0].isdecimal())
            counted = [cell == str(count) for count, cell in enumerate(numbers, 1)]
            if counted and all(counted):
                sheet.counters.append(heading)
            else:
                sheet.columns[place] = "reference"


def _apply(chosen: Mapping[str, str], sheet: Sheet) -> None:
    places = {key_of(heading): place for place, heading in reversed(list(enumerate(sheet.headings))) if heading}
    places |= {str(place + 1): place for place in range(len(sheet.headings))}
    if unknown := [name for name in chosen if key_of(name) not in places]:
        raise OperatorError(_("No column is headed “%(heading)s”.") % {"heading": unknown[0]})
    sheet.columns = [
        column if column in REPEATABLE or column not in chosen.values() else "" for column in sheet.columns
    ]
    for name, column in chosen.items():
        sheet.columns[places[key_of(name)]] = column
    sheet.counters = [heading for heading in sheet.counters if not sheet.columns[sheet.headings.index(heading)]]
