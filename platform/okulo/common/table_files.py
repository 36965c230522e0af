"""Opens a table that someone has uploaded, whether it is CSV or XLSX."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from okulo.common.errors import OperatorError
from okulo.common.tables import IsHeader, NameColumn, TableRow, rows_of_text
from okulo.common.workbooks import rows_of_workbook

LARGEST_FILE = 10_000_000
# How the files begin: an .xls or an encrypted workbook is an OLE compound file, and an .xlsx is a ZIP archive.
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
ZIP_SIGNATURE = b"PK\x03\x04"


def rows_of_file(content: bytes, encoding: str, column: NameColumn, is_header: IsHeader) -> Iterator[TableRow] | None:
    """Gives the rows under a file's header, or None if it has none."""
    if len(content) > LARGEST_FILE:
        raise OperatorError(_("The file is larger than the limit of 10 MB. Split it."))
    if is_workbook(content):
        return rows_of_workbook(content, column, is_header)
    return rows_of_text(text_of(content, encoding), column, is_header)


def is_workbook(content: bytes) -> bool:
    if content.startswith(OLE_SIGNATURE):
        raise OperatorError(_("This is an old .xls file, or has a password. Save it as plain .xlsx."))
    return content.startswith(ZIP_SIGNATURE)


def text_of(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise OperatorError(
            _("The text is not in this encoding. Choose another, or save it as “CSV UTF-8”.")
        ) from error
