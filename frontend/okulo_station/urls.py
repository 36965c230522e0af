"""The clinic page's addresses, all of which lie under its secret."""

from pathlib import Path

from django.urls import path
from django.views.i18n import set_language
from django.views.static import serve

from okulo_station import views

urlpatterns = [
    path("", views.today, name="today"),
    path("changes/", views.changes, name="changes"),
    path("check-in/<uuid:person>/", views.check_in, name="check-in"),
    path("visits/<uuid:visit_id>/", views.visit, name="visit"),
    path("visits/<uuid:visit_id>/cancel/", views.cancel, name="cancel"),
    path("visits/<uuid:visit_id>/slip/", views.slip, name="slip"),
    path("photos/<uuid:photo_id>/", views.photo, name="photo"),
    path("photos/<uuid:photo_id>/thumbnail/", views.thumbnail, name="thumbnail"),
    path("language/", set_language, name="language"),
    path("static/<str:path>", serve, {"document_root": Path(__file__).with_name("static") / "station"}, name="static"),
]
