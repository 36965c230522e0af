"""Reads an XLSX workbook's rows, in the form that the CSV reader gives."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import Any

import openpyxl

from okulo.common.errors import OperatorError
from okulo.common.tables import HEADER_WITHIN, IsHeader, NameColumn, TableRow, name_columns, rows_under

LARGEST_UNPACKED = 100_000_000
MOST_COLUMNS = 100
MOST_LINES = 200_000


def rows_of_workbook(content: bytes, column: NameColumn, is_header: IsHeader) -> Iterator[TableRow] | None:
    """Gives the rows of the one visible sheet that has a header, or None if no sheet has."""
    found = {}
    for title, records in _sheets(content).items():
        for line, headings in records[:HEADER_WITHIN]:
            if is_header(list(map(column, headings))):
                padded = headings + [""] * MOST_COLUMNS
                found[title] = rows_under(name_columns(padded, column, title), records[line:], title)
                break
    if len(found) > 1:
        raise OperatorError(f"Several sheets hold a list ({', '.join(found)}). Save each as a file of its own.")
    return next(iter(found.values()), None)


def _sheets(content: bytes) -> dict[str, list[tuple[int, list[str]]]]:
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > LARGEST_UNPACKED:
            raise OperatorError("The workbook is too large once unpacked. Split it.")
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return {sheet.title: _records(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    except OperatorError:
        raise
    except Exception as error:  # A damaged workbook raises almost any type.
        raise OperatorError("The file is damaged, or is not an .xlsx workbook.") from error


def _records(sheet: Any) -> list[tuple[int, list[str]]]:  # noqa: ANN401 - openpyxl's read-only sheets have no public type
    # Some programs write a wrong size, and rows beyond it would be passed over in silence.
    sheet.reset_dimensions()
    rows = islice(sheet.iter_rows(), MOST_LINES)
    return [(line, [_as_shown(cell) for cell in row[:MOST_COLUMNS]]) for line, row in enumerate(rows, 1)]


def _as_shown(cell: Any) -> str:  # noqa: ANN401
    value = cell.value
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, int | float) and value == int(value):
        # A format such as 0000000000 is how a number keeps its leading zeros.
        zeros = re.fullmatch("0+", cell.number_format or "")
        return f"{int(value):0{len(zeros[0]) if zeros else 1}}"
    return "" if value is None else str(value)
