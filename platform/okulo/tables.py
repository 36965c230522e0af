"""The one reader of CSV files, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from okulo.errors import OperatorError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30
Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class TableRow:
    path: Path
    line: int
    cells: Mapping[str, str]

    def parse(self, column: str, parser: Callable[[str], Value]) -> Value:
        try:
            return parser(self.cells[column])
        except ValueError as error:
            raise self.error(f"{column} {self.cells[column]!r} {error}") from error

    def error(self, problem: str) -> OperatorError:
        return OperatorError(f"{self.path}, line {self.line}: {problem}.")


def parse_number(text: str) -> float:
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?\s*%?", text):
        raise ValueError("is not a number")
    return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)


def read_table(path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> Iterator[TableRow]:
    """Column names come in lower case. The header is the first line that names every required column."""
    try:
        text = path.read_text("utf-8-sig", "surrogateescape")
        delimiter, header_line, names = _find_header(path, text, required, aliases or {})
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            cells = [cell.strip() for cell in cells]  # noqa: PLW2901
            if reader.line_num <= header_line or not any(cells):
                continue
            row = TableRow(path, reader.line_num, dict(zip(names, cells + [""] * len(names), strict=False)))
            if any(cells[len(names) :]):
                raise row.error("there are more cells than columns; put quotes around a value that has a comma")
            if any(cell.count(delimiter) >= len(names) - 1 and "\n" in cell for cell in cells):
                raise row.error("a quotation mark before here is never closed")
            yield row
    except OSError as error:
        raise OperatorError(f"{path} can't be read: {error.strerror}.") from error
    except csv.Error as error:
        raise OperatorError(f"{path} is not a CSV file: {error}.") from error


def _find_header(
    path: Path, text: str, required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[str, int, list[str]]:
    for number, line in enumerate(islice(io.StringIO(text), HEADER_WITHIN), 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            given = ["_".join(cell.lower().split()) for cell in cells]
            names = [name if aliases.get(name) in given else aliases.get(name, name) for name in given]
            if set(required) <= set(names):
                if repeated := {name for name in names if name and names.count(name) > 1}:
                    raise OperatorError(f"{path} has more than one column named {', '.join(sorted(repeated))}.")
                return delimiter, number, names
    raise OperatorError(
        f"{path} has no header row naming {' and '.join(required)}. Check the names, and save it as “CSV UTF-8”."
    )
