"""The addresses under `/api/v1/`."""

from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.permissions import AllowAny

from okulo.api import (
    camera_file_views,
    capture_views,
    correction_views,
    device_views,
    dicomweb_views,
    person_views,
    reading_views,
    staff_search_views,
    station_views,
    visit_views,
    worklist_views,
)

# A sender is given what comes before "studies", and adds the rest.
DICOMWEB = r"^dicomweb/(?:site/(?P<site>[^/]+)/)?(?:camera/(?P<camera>[^/]+)/)?studies(?:/(?P<study>[0-9.]+))?/?$"

urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(permission_classes=[AllowAny]), name="api-schema"),
    path("devices/", device_views.Devices.as_view(), name="api-devices"),
    path("device/", device_views.ThisDevice.as_view(), name="api-device"),
    path("device/wording/", device_views.WordingView.as_view(), name="api-wording"),
    path("worklist/", worklist_views.WorklistView.as_view(), name="api-worklist"),
    path("models/<str:sha256>/", device_views.ModelView.as_view(), name="api-model"),
    path("participants/search/", person_views.Search.as_view(), name="api-search"),
    path("participants/expected/", person_views.Expected.as_view(), name="api-expected"),
    path("visit-states/", visit_views.VisitStates.as_view(), name="api-visit-states"),
    path("visits/<uuid:visit_id>/", visit_views.VisitView.as_view(), name="api-visit"),
    path("visits/<uuid:visit_id>/finish/", visit_views.FinishView.as_view(), name="api-finish"),
    path("captures/<uuid:capture_id>/", capture_views.CaptureView.as_view(), name="api-capture"),
    path("captures/<uuid:capture_id>/thumbnail/", capture_views.ThumbnailView.as_view(), name="api-thumbnail"),
    path("edits/<uuid:correction_id>/", correction_views.EditView.as_view(), name="api-edit"),
    path("cancellations/<uuid:correction_id>/", correction_views.CancellationView.as_view(), name="api-cancellation"),
    path("capture-changes/<uuid:correction_id>/", correction_views.CaptureChangeView.as_view(), name="api-change"),
    path("capture-states/", capture_views.CaptureStates.as_view(), name="api-capture-states"),
    path("files/<uuid:capture_id>/", capture_views.FileView.as_view(), name="api-file"),
    path("camera-files/<uuid:parcel_id>/", camera_file_views.CameraFileView.as_view(), name="api-camera-file"),
    re_path(DICOMWEB, dicomweb_views.StoreInstances.as_view(), name="api-dicomweb"),
    path("station-key/", station_views.StationKeyView.as_view(), name="api-station-key"),
    path("people/search/", staff_search_views.PeopleSearch.as_view(), name="api-people"),
    path("visits/<uuid:visit_id>/readings/", reading_views.Readings.as_view(), name="api-readings"),
]
