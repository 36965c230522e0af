"""When many phones sync at once, a few are served and the rest are asked to wait, so the dashboard stays quick."""

import random
import threading
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

from okulo.errors import Refusal

# Fewer than a web process has threads, so that some are always free for pages.
MOST_ADMITTED = 20
MOST_WORKING = 2
LARGEST_READ_AHEAD = 2_000_000


class AdmissionMiddleware:
    def __init__(self, respond: Callable[[HttpRequest], HttpResponse]) -> None:
        self.respond = respond
        self.admitted = threading.BoundedSemaphore(MOST_ADMITTED)
        self.working = threading.BoundedSemaphore(MOST_WORKING)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/api/"):
            return self.respond(request)
        if not self.admitted.acquire(blocking=False):
            status, message = Refusal.busy.value
            pause = {"Retry-After": str(random.randint(2, 10))}  # noqa: S311 - it only spreads the retries
            return JsonResponse({"code": Refusal.busy.name, "message": message}, status=status, headers=pause)
        try:
            length = request.headers.get("Content-Length") or "0"
            # A slow link mustn't hold one of the few working places: its body is read first, or it takes none.
            if not length.isdecimal() or int(length) > LARGEST_READ_AHEAD:
                return self.respond(request)
            _ = request.body
            with self.working:
                return self.respond(request)
        finally:
            self.admitted.release()
