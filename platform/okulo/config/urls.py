"""Where each part of Okulo answers."""

from django.urls import include, path

from okulo.ops import probes

urlpatterns = [
    path("healthz", probes.health, name="health"),
    path("readyz", probes.readiness, name="readiness"),
    path("metrics", probes.metrics, name="metrics"),
    path("api/v1/", include("okulo.api.urls")),
    path("fhir/", include("okulo.api.fhir_urls")),
    path("capture/", include("okulo_capture.urls")),
    path("", include("okulo_dashboard.urls")),
]
