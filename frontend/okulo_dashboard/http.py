"""Holds the helpers that many views share: paging, downloads and the signed-in request."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from uuid import UUID

import segno
from django import forms
from django.db.models import Model, QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404, resolve_url
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Campaign
from okulo.common.errors import RefusedError
from okulo.privacy.audit_trail import as_id

PAGE_SIZE = 50
LAST_PAGE = 200
MOST_COUNTED = 999


class SignedInRequest(HttpRequest):
    """Tells the type checker that a view's user has signed in."""

    user: User


class DateInput(forms.DateInput):
    """Shows the browser's own date picker, which takes ISO dates in every language."""

    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


@dataclass(frozen=True)
class Page:
    """Holds one page of a list, and the numbers of the pages beside it."""

    rows: Sequence[Any]
    previous: int | None
    next: int | None
    # Whether the list goes on past the last page that can be shown.
    is_cut_short: bool = False


class Rows(Protocol):
    """A list that is read a slice at a time, as a QuerySet is."""

    def __getitem__(self, part: slice, /) -> Iterable[Any]: ...


def page_of(request: HttpRequest, rows: Rows, size: int = PAGE_SIZE, last: int = LAST_PAGE) -> Page:
    """Returns the page that a request asks for. It has no total, which would mean reading the whole list."""
    given = request.GET.get("page", "")
    number = min(max(int(given[:6]), 1), last) if given.isdecimal() else 1
    found = list(rows[(number - 1) * size : number * size + 1])
    has_more = len(found) > size
    return Page(
        found[:size],
        previous=number - 1 if number > 1 else None,
        next=number + 1 if has_more and number < last else None,
        is_cut_short=has_more and number == last,
    )


def quick_count[Row: Model](rows: QuerySet[Row], most: int = MOST_COUNTED) -> str:
    """Counts rows for a badge, giving up after `most`.

    The rows' order is kept, because it leads PostgreSQL to their index and away from scanning the table.
    """
    count = rows.values("pk")[: most + 1].count()
    return f"{most}+" if count > most else str(count)


def from_script(request: HttpRequest) -> bool:
    """Tells whether a page's own script sent the request."""
    return request.headers.get("X-Requested-With") == "fetch"


def named_in[Row: Model](rows: QuerySet[Row], given: str | None) -> Row | None:
    """Finds the row whose id a request gives, if it gives one, and one of these."""
    row_id = as_id(given or "")
    return rows.filter(pk=row_id).first() if row_id else None


def onward(request: HttpRequest, default: str) -> str:
    """Gives the page of this site that a request names as `next`, or else the default, an address or its name."""
    given = request.POST.get("next") or request.GET.get("next", "")
    return given if given.startswith("/") and url_has_allowed_host_and_scheme(given, None) else resolve_url(default)


def campaign_for(request: SignedInRequest, campaign_id: UUID, ability: Ability) -> Campaign:
    """Finds a campaign in which the user has an ability. To anyone else, it doesn't exist."""
    return get_object_or_404(campaigns_for(request.user, ability), id=campaign_id)


def administered(request: SignedInRequest, campaign_id: UUID) -> Campaign:
    return campaign_for(request, campaign_id, Ability.administer)


def download(
    name: str, chunks: Iterable[bytes], content_type: str = "application/octet-stream"
) -> StreamingHttpResponse:
    """Streams a file to the browser. File names are made from codes and fixed words, never from what a user typed."""
    # A file shown in the tab would join its history, and going back to one that answered a form is a browser error.
    disposition = content_disposition_header(as_attachment=True, filename=name) or ""
    return StreamingHttpResponse(chunks, content_type, headers={"Content-Disposition": disposition})


def saved(form: forms.BaseForm, save: Callable[[], object]) -> bool:
    """Calls a service if the form is valid. A refusal is shown on the form, so that nothing typed is lost."""
    if not form.is_valid():
        return False
    try:
        save()
    except RefusedError as error:
        form.add_error(None, _(str(error)))
        return False
    return True


def qr_code(text: str) -> SafeString:
    return mark_safe(segno.make(text, micro=False).svg_inline(omitsize=True, light="#fff", svgclass="qr"))  # noqa: S308 - only squares
