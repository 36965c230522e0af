"""Says where each part of Okulo answers."""

from django.urls import include, path

urlpatterns = [
    path("", include("okulo.ops.urls")),
    path("api/v1/", include("okulo.api.urls")),
    path("api/v1/", include("okulo.api.staff.urls")),
    path("fhir/", include("okulo.api.fhir_urls")),
    path("capture/", include("okulo_capture.urls")),
    path("", include("okulo_dashboard.urls")),
]
