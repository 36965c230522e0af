"""Keeps other web pages away from the clinic page, even one that has learnt its address."""

import logging
from collections.abc import Callable

from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden
from django.utils.cache import add_never_cache_headers

from okulo.station.station import Station

type View = Callable[[HttpRequest], HttpResponse]

logger = logging.getLogger("okulo.station")

STATION = "okulo.station"


def station_of(request: HttpRequest) -> Station:
    station: Station = request.META[STATION]
    return station


def guard(view: View) -> View:
    """Refuses whatever another page asks for, other than following a link. No answer is stored by the browser."""

    def guarded(request: HttpRequest) -> HttpResponse:
        own = f"http://{request.get_host()}"
        is_foreign = request.headers.get("Origin", own) != own
        is_foreign |= request.headers.get("Sec-Fetch-Site") in {"cross-site", "same-site"}
        is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        response = HttpResponseForbidden() if is_foreign and not is_link else view(request)
        add_never_cache_headers(response)
        return response

    return guarded


@receiver(got_request_exception)
def _log_fault(**_signal: object) -> None:
    """Django's own line would have the secret address in it."""
    logger.exception("The clinic page failed. Please report this.")
