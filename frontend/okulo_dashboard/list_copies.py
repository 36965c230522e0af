"""Any list in full, on paper or as a file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from okulo.audit import log
from okulo.audit.models import Action
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange.streams import Row, csv_chunks
from okulo_dashboard.http import Rows, SignedInRequest, download
from okulo_dashboard.list_filter import FilterForm

MOST_ROWS = {"print": 2000, "csv": 50_000}
BATCH = 500


@dataclass(frozen=True)
class Sheet:
    """A list, and how to write it out."""

    # For the file and the audit log.
    name: str
    title: object
    ids: Rows
    header: Row
    # Turns some of the ids into rows, and records whose names those hold.
    rows_of: Callable[[Sequence[Any]], Iterable[Row]]
    # The heading of a column that is left empty on paper, to write in.
    to_write_in: str = ""


def wants_copy(request: SignedInRequest) -> bool:
    return request.GET.get("copy") in MOST_ROWS


def copy_of(request: SignedInRequest, sheet: Sheet, form: FilterForm | None = None) -> HttpResponseBase:
    """Answers with the kind of copy that a request asks for. A list that is too long is refused, not cut short."""
    kind = request.GET["copy"]
    most = MOST_ROWS[kind]
    ids = list(sheet.ids[: most + 1])
    if len(ids) > most:
        message = _("This list has more than %(most)s rows. Narrow it by clinic or by date, and take it in parts.")
        raise RefusedError(Refusal.invalid, message % {"most": number_format(most, force_grouping=True)})
    log.record(Action.LIST_COPIED, request.user, subject=request.user, detail=f"{sheet.name}, {kind}, {len(ids)} rows")
    rows = _rows(sheet, ids)
    if kind == "csv":
        # Made whole before it is sent, so that a failure can't leave a short list that looks complete.
        chunks = list(csv_chunks(chain([sheet.header], rows)))
        return download(f"{sheet.name}-{timezone.localdate()}.csv", chunks, "text/csv")
    context = {
        "sheet": sheet,
        "form": form,
        "made_at": timezone.now(),
        **_without_empty_columns(sheet.header, list(rows)),
    }
    return render(request, "dashboard/printed_list.html", context)


def _rows(sheet: Sheet, ids: Sequence[Any]) -> Iterator[Row]:
    for batch in batched(ids, BATCH, strict=False):
        yield from sheet.rows_of(batch)


def _without_empty_columns(header: Row, rows: list[Row]) -> dict[str, object]:
    used = [place for place in range(len(header)) if any(row[place] not in {None, ""} for row in rows)]
    return {"header": [header[place] for place in used], "rows": [[row[place] for place in used] for row in rows]}
