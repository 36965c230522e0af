"""What every request to the dashboard passes through."""

import time
from http import HTTPStatus
from pathlib import PurePosixPath

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.urls import is_valid_path
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.accounts.refusals import record_refusal
from okulo.audit import log
from okulo.audit.models import Action
from okulo.common.errors import Refusal, RefusedError
from okulo_dashboard.http import from_script

# Pages ask for these by themselves, so they are no sign that anyone is there.
UNATTENDED = {"queue-rows", "session", "backup-state", "roster-progress", "study-progress", "adaptation-progress"}
BEFORE_SECOND_FACTOR = {"security", "sign-out", "session"}
ACTIVE_TO_WITHIN_SECONDS = 20
NOT_PAGES = {"image"}


class DashboardMiddleware(MiddlewareMixin):
    """Ends idle sessions, insists on a second factor, turns refusals into pages, and keeps pages out of caches."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        length = request.headers.get("Content-Length", "")
        is_too_large = length.isdecimal() and int(length) > settings.FILE_UPLOAD_MAX_MEMORY_SIZE
        if is_too_large and not request.path.startswith("/api/"):
            return self.process_exception(request, RefusedError(Refusal.too_large))
        return None

    def process_view(self, request: HttpRequest, view: object, *_arguments: object) -> HttpResponse | None:
        if not getattr(view, "login_required", True) or not isinstance(user := request.user, User):
            return None
        name = request.resolver_match.url_name if request.resolver_match else None
        # Either way round, or a session used while the clock was ahead would never go idle.
        idle = abs(time.time() - request.session.setdefault("active_at", time.time()))
        if idle > settings.IDLE_SECONDS:
            log.record(Action.SIGNED_OUT, user, subject=user, detail="idle")
            auth.logout(request)
            messages.info(request, _("You were signed out because nothing happened for a while."))
            return redirect_to_login(_way_back(request))
        if idle > ACTIVE_TO_WITHIN_SECONDS and (name not in UNATTENDED or request.method == "POST"):
            request.session["active_at"] = time.time()
        if settings.SECOND_FACTOR_REQUIRED and not user.has_second_factor and name not in BEFORE_SECOND_FACTOR:
            return redirect_to_login(_way_back(request), "security")
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Http404):
            error = RefusedError(Refusal.not_found, _("There is no such page in your campaigns."))
        if not isinstance(error, RefusedError):
            return None
        if error.refusal in {Refusal.forbidden, Refusal.not_found} and request.user.is_authenticated:
            record_refusal(Action.ACCESS_REFUSED, request.user, subject=request.path)
        context = {"message": _(str(error))}
        if from_script(request):
            return JsonResponse(context, status=error.status)
        return render(request, "dashboard/refused.html", context, status=error.status)

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if _opened_a_buttons_address(request, response):
            response = HttpResponseRedirect(_page_above(request.path), status=HTTPStatus.SEE_OTHER)
        add_never_cache_headers(response)
        return response


def _way_back(request: HttpRequest) -> str:
    return request.get_full_path() if request.method == "GET" else "/"


def _opened_a_buttons_address(request: HttpRequest, response: HttpResponseBase) -> bool:
    """Tells whether a browser asked for an address that only takes forms, as it does after signing in again."""
    match = request.resolver_match
    is_ours = match is not None and match.func.__module__.startswith("okulo_dashboard.")
    return is_ours and request.method == "GET" and response.status_code == HTTPStatus.METHOD_NOT_ALLOWED


def _page_above(path: str) -> str:
    """Gives the nearest address above one that is a page. A button's address lies under that of its page."""
    for parent in PurePosixPath(path).parents[:-1]:
        match = is_valid_path(f"{parent}/")
        if match and match.url_name not in NOT_PAGES:
            return f"{parent}/"
    return "/"
