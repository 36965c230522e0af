"""Routes the phone app's page and its worker scripts, which need no sign-in."""

from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles.views import serve
from django.http import HttpRequest, HttpResponseBase
from django.urls import path, re_path
from django.views.generic import TemplateView


@login_not_required
def worker_script(request: HttpRequest, name: str) -> HttpResponseBase:
    """Serves a script from the app's own address, since a service worker controls only what lies below its own."""
    response = serve(request, f"capture/{name}", insecure=True)
    # Django asks the system for the type, and Windows may call a script plain text, which no browser will run.
    response["Content-Type"] = "text/javascript; charset=utf-8"
    return response


urlpatterns = [
    path("", login_not_required(TemplateView.as_view(template_name="capture/index.html")), name="capture"),
    re_path(r"^(?P<name>\w[\w.-]*\.m?js)$", worker_script, name="worker-script"),
]
