from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles.views import serve
from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [
    path("", login_not_required(TemplateView.as_view(template_name="capture/index.html")), name="capture"),
    # A service worker controls only addresses below its own.
    path(
        "service-worker.js",
        login_not_required(lambda request: serve(request, "capture/service-worker.js", insecure=True)),
        name="service-worker",
    ),
]
