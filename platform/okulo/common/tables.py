"""Reads tables as spreadsheets save them, for every part of Okulo."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from okulo.common.errors import OperatorError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30
LONGEST_HEADER = 10_000
# A line's number, and its cells.
type Record = tuple[int, list[str]]
NameColumn = Callable[[str], str]
IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True, slots=True)
class TableRow:
    """Holds one row's cells by column, and where it came from, so that an error can name its line."""

    source: str
    line: int
    cells: Mapping[str, str]

    def parse[Value](self, column: str, parser: Callable[[str], Value]) -> Value:
        try:
            return parser(self.cells[column])
        except ValueError as error:
            raise self.error(f"{column} {self.cells[column]!r} {error}") from error

    def error(self, problem: str) -> OperatorError:
        return OperatorError(f"{self.source}, line {self.line}: {problem}.")


def parse_number(text: str) -> float:
    """Reads a number that may have a decimal comma or a percent sign."""
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?\s*%?", text):
        raise ValueError("is not a number")
    return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)


def read_table(path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> Iterator[TableRow]:
    """Reads the rows of a CSV file.

    Column names come in lower case. The header is the first line that names every required column.
    """

    def column(heading: str) -> str:
        name = plain_heading(heading)
        return (aliases or {}).get(name, name)

    try:
        text = path.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise OperatorError(f"{path} can't be read: {error.strerror}.") from error
    rows = rows_of_text(text, column, set(required).issubset, str(path))
    if rows is None:
        raise OperatorError(
            f"{path} has no header row naming {' and '.join(required)}. Check the names, and save it as “CSV UTF-8”."
        )
    return rows


def plain_heading(heading: str) -> str:
    return "_".join(heading.lower().split())


def rows_of_text(text: str, column: NameColumn, is_header: IsHeader, source: str = "CSV") -> Iterator[TableRow] | None:
    """Finds the header and the delimiter of CSV text, and gives the rows under it, or None if there is no header."""
    candidates = []
    for delimiter in DELIMITERS:
        top = first_records(text, delimiter)
        headers = ((number, headings) for number, headings in top if is_header(list(map(column, headings))))
        candidates += [(number, delimiter, headings) for number, headings in islice(headers, 1)]
    if not candidates:
        return None
    number, delimiter, headings = min(candidates, key=lambda each: (each[0], -len(each[2])))
    records = records_of_text(text, delimiter, number, len(headings), source)
    return rows_under(name_columns(headings, column, source), records, source)


def first_records(text: str, delimiter: str) -> list[Record]:
    """Splits each of the lines that could be the header, by itself."""
    lines = enumerate(islice(io.StringIO(text[: HEADER_WITHIN * LONGEST_HEADER], None), HEADER_WITHIN), 1)
    split = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    return [(number, next(split([line[:LONGEST_HEADER]]), [])) for number, line in lines]


def name_columns(headings: Sequence[str], column: NameColumn, source: str) -> list[str]:
    """Names each column. A heading keeps its own name where another column already has the name that it stands for."""
    given = list(map(plain_heading, headings))
    names = [own if column(heading) in given else column(heading) for heading, own in zip(headings, given, strict=True)]
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise OperatorError(f"{source} has more than one column named {', '.join(sorted(repeated))}.")
    return names


def rows_under(names: list[str], records: Iterable[Record], source: str) -> Iterator[TableRow]:
    """Yields each record that isn't blank, as a row with these column names."""
    for line, raw in records:
        cells = [cell.strip() for cell in raw]
        if any(cells):
            row = TableRow(source, line, dict(zip(names, cells + [""] * len(names), strict=False)))
            if any(cells[len(names) :]):
                raise row.error("there are more cells than columns; put quotes around a value that has a comma")
            yield row


def records_of_text(text: str, delimiter: str, header_line: int, columns: int, source: str = "CSV") -> Iterator[Record]:
    """Yields the records under a header that has so many columns."""
    reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if reader.line_num <= header_line:
                continue
            if any("\n" in cell and "\n" in cell.strip() and cell.count(delimiter) >= columns - 1 for cell in cells):
                raise TableRow(source, reader.line_num, {}).error("a quotation mark before here is never closed")
            yield reader.line_num, cells
    except csv.Error as error:
        raise OperatorError(f"{source} is not a CSV file: {error}.") from error
