"""Every API error is `{"code": ..., "message": ...}`, with a code from the catalogue."""

import logging
from collections.abc import Iterator

from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import Http404
from django.utils.translation import gettext
from rest_framework import exceptions
from rest_framework.response import Response

from okulo.common.errors import Refusal, RefusedError

logger = logging.getLogger(__name__)


def respond(error: Exception, _context: object) -> Response | None:
    """Turns an error that a caller can act on into a response. Any other is left to be a server error."""
    match error:
        case RefusedError():
            refused = error
        case Http404():
            refused = RefusedError(Refusal.not_found)
        case RequestDataTooBig():
            refused = RefusedError(Refusal.too_large)
        case RecursionError():
            refused = RefusedError(Refusal.invalid)
        case exceptions.APIException():
            refused = RefusedError(Refusal.invalid, " ".join(_sentences(error.detail)))
            refused.status = error.status_code
        case OSError() | OperationalError() | InterfaceError():
            logger.error("Storage failed.", exc_info=error)
            refused = RefusedError(Refusal.unavailable)
        case _:
            return None
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "900"}, 503: {"Retry-After": "10"}}
    body = {"code": refused.refusal.name, "message": gettext(str(refused)), **refused.extra}
    return Response(body, refused.status, headers=headers.get(refused.status))


def _sentences(detail: object, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _sentences(inner, f"{name}: ")
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, field)
    else:
        yield f"{field}{detail}"
