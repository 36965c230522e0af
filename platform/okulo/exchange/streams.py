"""Writes files as a stream of chunks, so that memory doesn't grow with their size."""

import csv
import io
import re
import tempfile
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.utils import get_column_letter

Row = Sequence[object]
FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
ROWS_A_CHUNK = 500
ROWS_A_SHEET = 1_000_000
# A column's width, in characters.
NARROWEST = 9
WIDEST = 100


def csv_chunks(rows: Iterable[Row], *, mark_as_utf8: bool = True) -> Iterator[bytes]:
    """Writes rows as CSV. The byte order mark at the start is what makes Excel read accents and Arabic properly."""
    if mark_as_utf8:
        yield "\ufeff".encode()
    rows = iter(rows)
    while batch := list(islice(rows, ROWS_A_CHUNK)):
        text = io.StringIO()
        # Quoted, so that a spreadsheet that splits at semicolons can't find the start of a formula inside a cell.
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in batch)
        yield text.getvalue().encode()


def _inert(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and FORMULA.match(unicodedata.normalize("NFKC", cell[:100])):
        return f"'{cell}"
    return cell


def xlsx_chunks(rows: Iterable[Row]) -> Iterator[bytes]:
    """Writes rows as a workbook, and repeats the first as the header of each further sheet."""
    workbook = openpyxl.Workbook(write_only=True)
    rows = iter(rows)
    header = next(rows)
    sheet = workbook.create_sheet()
    sheet.append(header)
    for number, row in enumerate(rows, 1):
        sheet.append(_cells(sheet, row))
        if number % ROWS_A_SHEET == 0:
            sheet = workbook.create_sheet()
            sheet.append(header)
    yield from _saved(workbook)


def workbook_chunks(sheets: Mapping[str, Sequence[Row]]) -> Iterator[bytes]:
    """Writes a few small tables for people to read, each on a sheet with its title and with columns that fit."""
    workbook = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        sheet.freeze_panes = "A2"
        for number, column in enumerate(zip(*rows, strict=True), 1):
            longest = max(len(str(cell)) for cell in column)
            sheet.column_dimensions[get_column_letter(number)].width = min(max(longest + 2, NARROWEST), WIDEST)
        for row in rows:
            sheet.append(_cells(sheet, row))
    yield from _saved(workbook)


def _cells(sheet: object, row: Row) -> list[object]:
    return [_text_cell(sheet, cell) if isinstance(cell, str) and cell else cell for cell in row]


def _saved(workbook: openpyxl.Workbook) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as file:
        workbook.save(file)
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")


def _text_cell(sheet: object, text: str) -> object:
    text = ILLEGAL_CHARACTERS_RE.sub("", text)
    if not text.startswith(("=", "#")):
        return text
    cell = WriteOnlyCell(sheet, text)  # type: ignore[arg-type]
    cell.data_type = "s"
    return cell


class _Drain(io.RawIOBase):
    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, chunk: object) -> int:
        self.chunks.append(bytes(chunk))  # type: ignore[call-overload]
        return len(self.chunks[-1])

    def take(self) -> bytes:
        taken = b"".join(self.chunks)
        self.chunks = []
        return taken


def zip_chunks(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    drain = _Drain()
    with zipfile.ZipFile(drain, "w") as archive:
        for name, content in files:
            # ZipInfo's own date is 1980, so no file says when it was made.
            archive.writestr(zipfile.ZipInfo(name), content)
            yield drain.take()
    yield drain.take()
