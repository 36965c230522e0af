"""Routes the probes that monitoring systems call."""

from django.urls import path

from okulo.ops import probes

urlpatterns = [
    path("healthz", probes.health, name="health"),
    path("readyz", probes.readiness, name="readiness"),
    path("metrics", probes.metrics, name="metrics"),
]
