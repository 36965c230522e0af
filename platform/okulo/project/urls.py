from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path

from okulo.vault.keys import current_public_key


@login_not_required
def health(_request: HttpRequest) -> HttpResponse:
    """Uploads need the database and a key. They don't need the broker or a worker."""
    try:
        current_public_key()
    except (DatabaseError, OSError):
        return JsonResponse({"status": "unavailable"}, status=503)
    return JsonResponse({"status": "ok"})


urlpatterns = [
    path("healthz", health, name="health"),
    path("api/v1/", include("okulo.api.urls")),
    path("capture/", include("okulo_capture.urls")),
    path("", include("okulo_dashboard.urls")),
]
