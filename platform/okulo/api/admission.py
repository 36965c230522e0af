"""When many phones sync at once, a few are served and the rest are asked to wait, so the dashboard stays quick."""

import random
import threading
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

from okulo.common.errors import Refusal, RefusedError

# Fewer than a web process has threads, so that some are always free for pages.
MOST_ADMITTED = 20
MOST_WORKING = 2
LARGEST_QUICK_BODY = 2_000_000


def try_again_later(error: RefusedError) -> JsonResponse:
    """Answers a request that was turned away before it reached a view."""
    pause = {"Retry-After": str(random.randint(2, 10))}  # noqa: S311 - it only spreads the retries
    return JsonResponse({"code": error.refusal.name, "message": str(error)}, status=error.status, headers=pause)


class AdmissionMiddleware:
    """Limits how many API requests a web process holds, and how many of those it works on at once."""

    def __init__(self, respond: Callable[[HttpRequest], HttpResponse]) -> None:
        self.respond = respond
        self.admitted = threading.BoundedSemaphore(MOST_ADMITTED)
        self.working = threading.BoundedSemaphore(MOST_WORKING)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/api/"):
            return self.respond(request)
        if not self.admitted.acquire(blocking=False):
            return try_again_later(RefusedError(Refusal.busy))
        try:
            length = request.headers.get("Content-Length", "")
            # A large file takes long to open and store, and mustn't hold one of the few working places.
            if length.isdecimal() and int(length) > LARGEST_QUICK_BODY:
                return self.respond(request)
            with self.working:
                return self.respond(request)
        finally:
            self.admitted.release()
