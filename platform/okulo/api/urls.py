from django.urls import path
from drf_spectacular.views import SpectacularAPIView

from okulo.api import device_views, visit_views

urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("devices/", device_views.Devices.as_view(), name="api-devices"),
    path("device/", device_views.ThisDevice.as_view(), name="api-device"),
    path("visits/<uuid:visit_id>/", visit_views.VisitView.as_view(), name="api-visit"),
    path("visits/<uuid:visit_id>/finish/", visit_views.FinishView.as_view(), name="api-finish"),
    path("captures/<uuid:capture_id>/", visit_views.CaptureView.as_view(), name="api-capture"),
]
