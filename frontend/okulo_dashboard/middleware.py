from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin

from okulo.audit import log
from okulo.audit.models import Action
from okulo.errors import Refusal, RefusedError


class DashboardMiddleware(MiddlewareMixin):
    """Turns refusals into pages, and keeps patient data out of the browser's cache."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Http404):
            error = RefusedError(Refusal.not_found, "There is no such page in your campaigns.")
        if not isinstance(error, RefusedError):
            return None
        if error.refusal in {Refusal.forbidden, Refusal.not_found} and request.user.is_authenticated:
            log.record(Action.ACCESS_REFUSED, request.user, subject=request.path)
        return render(request, "dashboard/refused.html", {"message": str(error)}, status=error.status)

    def process_response(self, _request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        add_never_cache_headers(response)
        return response
