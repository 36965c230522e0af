"""What the staff API's views share: finding a token's own records, paging, and describing a call."""

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any, Protocol
from uuid import UUID

from django.db.models import Model, QuerySet
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as fields

from okulo.accounts.models import User
from okulo.api.authentication import StaffView
from okulo.api.negotiation import AnyAccepted
from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document, Problem
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.people.models import Person

PAGE_SIZE = 100
LAST_PAGE = 10_000
YEARS = range(1900, 2200)


class DayField(fields.DateField):
    def to_internal_value(self, value: date | str) -> date:
        day = super().to_internal_value(value)
        if day.year not in YEARS:
            raise fields.ValidationError(_("Check the year."))
        return day


class NumberField(fields.FloatField):
    def to_internal_value(self, data: float | str) -> float:
        """Refuses "nan", which would pass any limits."""
        number = super().to_internal_value(data)
        if math.isnan(number):
            self.fail("invalid")
        return number


class Paging(StrictDocument):
    page = fields.IntegerField(min_value=1, max_value=LAST_PAGE, default=1)


class Paged(Document):
    more = fields.BooleanField(help_text="Whether there is a further page.")


class Rows(Protocol):
    def __getitem__(self, part: slice, /) -> Iterable[Any]: ...


def page_of(rows: Rows, number: int) -> tuple[list[Any], bool]:
    """Gives a page of a list, and says whether there is another."""
    found = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    return found[:PAGE_SIZE], len(found) > PAGE_SIZE


def call[Handler: Callable[..., Any]](
    name: str,
    *,
    takes: type[Document] | None = None,
    query: type[Document] | None = None,
    gives: Document | type[Document] | str | None = None,
    status: int = 200,
) -> Callable[[Handler], Handler]:
    """Describes a call in the OpenAPI document. It gives a document, a file of a named media type, or nothing."""
    answers: dict[Any, Any] = {"default": Problem}
    if isinstance(gives, str):
        answers[status, gives] = OpenApiTypes.BINARY
    else:
        answers[status if gives is not None else 204] = gives
    return extend_schema(name, [query] if query else None, takes, answers, tags=["staff"])


def download(name: str, chunks: Iterable[bytes], media_type: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name) or ""
    return StreamingHttpResponse(chunks, media_type, headers={"Content-Disposition": disposition})


class CampaignView(StaffView):
    """A view of the one campaign that a token works in. Its member may work in others, which it never reaches."""

    content_negotiation_class = AnyAccepted

    @property
    def user(self) -> User:
        return self.token.user

    @property
    def campaign(self) -> Campaign:
        return self.token.campaign

    def person(self, person_id: UUID) -> Person:
        """Finds whoever an id now stands for."""
        person = get_object_or_404(Person, id=person_id, campaign=self.campaign)
        return person.merged_into or person

    def query(self, document: type[Document]) -> dict[str, Any]:
        return document.read(self.request.query_params.dict())


def chosen[Row: Model](rows: QuerySet[Row], given: Mapping[str, Any], name: str, by: str = "id") -> Row | None:
    """Finds the row that a field of a request names, if it is given."""
    if given.get(name) is None:
        return None
    if row := rows.filter(**{by: given[name]}).first():
        return row
    raise RefusedError(Refusal.invalid, f"{name}: {_('This is not one of the choices.')}")
