from typing import TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from okulo.accounts.models import User

PAGE_SIZE = 50
Row = TypeVar("Row", bound=Model)


class SignedInRequest(HttpRequest):
    user: User


def page_of(request: HttpRequest, rows: QuerySet[Row]) -> "Page[Row]":
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
