"""Reads an XLSX workbook's rows, in the form that the CSV reader gives."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from typing import Any

import openpyxl

from okulo.common.errors import OperatorError
from okulo.common.tables import HEADER_WITHIN, IsHeader, NameColumn, Record, TableRow, name_columns, rows_under

# Its remarks on styles and extensions don't bear on the cells, and may quote them.
warnings.filterwarnings("ignore", module="openpyxl")

LARGEST_UNPACKED = 200_000_000
MOST_COLUMNS = 200
# The most that a spreadsheet has.
MOST_LINES = 1_048_576


def rows_of_workbook(content: bytes, column: NameColumn, is_header: IsHeader) -> Iterator[TableRow] | None:
    """Gives the rows of the one visible sheet that has a header, or None if no sheet has."""
    found = {}
    for title, records in sheets_of(content).items():
        for _line, headings in islice(records, HEADER_WITHIN):
            if is_header(list(map(column, headings))):
                padded = headings + [""] * MOST_COLUMNS
                found[title] = rows_under(name_columns(padded, column, title), records, title)
                break
    if len(found) > 1:
        raise OperatorError(f"Several sheets hold a list ({', '.join(found)}). Save each as a file of its own.")
    return next(iter(found.values()), None)


def sheets_of(content: bytes) -> dict[str, Iterator[Record]]:
    """Gives the records of each visible sheet that aren't blank. They are read as they are asked for."""
    with _reading():
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > LARGEST_UNPACKED:
            raise OperatorError("The workbook is too large once unpacked. Split it.")
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        return {sheet.title: _records(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OperatorError:
        raise
    except Exception as error:  # A damaged workbook raises almost any type.
        raise OperatorError("The file is damaged, or is not an .xlsx workbook.") from error


def _records(sheet: Any) -> Iterator[Record]:  # noqa: ANN401 - openpyxl's read-only sheets have no public type
    # Some programs write a wrong size, and rows beyond it would be passed over in silence.
    sheet.reset_dimensions()
    with _reading():
        for line, row in enumerate(sheet.iter_rows(), 1):
            if line > MOST_LINES or any(cell.value is not None for cell in row[MOST_COLUMNS:]):
                raise OperatorError(f"A sheet has more than {MOST_LINES:,} rows or {MOST_COLUMNS} columns.")
            cells = [_as_shown(cell) for cell in row[:MOST_COLUMNS]]
            if any(cells):
                yield line, cells


def _as_shown(cell: Any) -> str:  # noqa: ANN401
    value = cell.value
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, int | float) and value == int(value):
        # A format such as 0000000000 is how a number keeps its leading zeros.
        zeros = re.fullmatch("0+", cell.number_format or "")
        return f"{int(value):0{len(zeros[0]) if zeros else 1}}"
    return "" if value is None else str(value)
