"""Receiving photographs, and giving their results."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import reach, serializers
from okulo.api.authentication import DeviceView
from okulo.api.device_clock import CLOCK, device_now
from okulo.api.sealed import SealedView, open_image, sealed_schema
from okulo.campaigns.models import Device
from okulo.clinical.model_results import Triage
from okulo.common.file_uploads import Upload
from okulo.filing.models import TrayEntry
from okulo.pictures.images import view_thumbnail
from okulo.screening.capture_intake import Arrival, receive_capture
from okulo.screening.file_intake import receive_file
from okulo.screening.models import Capture

# Long enough to notice a mistake. A lost phone's token can fetch nothing older.
THUMBNAILS_FOR = timedelta(days=7)


def capture_state(capture: Capture) -> dict[str, object]:
    """Gives what a device is told of a capture. The result is as the worker stored it, or null until then."""
    state: dict[str, object] = {"id": capture.id, "eye": capture.eye, "field": capture.field or None}
    state |= {"error": None, "result": None}
    if capture.visit.erased:
        return state | {"error": gettext("This person's images have been erased."), "result": {"triage": Triage.RETAKE}}
    if hasattr(capture, "result"):
        error = capture.result.error
        return state | {"error": gettext(error) if error else None, "result": capture.result.summary}
    return state


def _captures_of(device: Device) -> QuerySet[Capture]:
    captures = reach.captures_of(device).select_related("result", "visit")
    return captures.only("eye", "field", "visit__erased", "result__error", "result__summary")


def _placed(captures: QuerySet[Capture]) -> QuerySet[Any]:
    """Adds to each capture its `site`, and why it is in the `tray`, so that a sender can tell if it has news."""
    waiting = TrayEntry.objects.waiting().filter(person=OuterRef("visit__person"))
    return captures.annotate(site=F("visit__site"), tray=Subquery(waiting.values("doubt")[:1]))


class CaptureView(SealedView):
    @sealed_schema(serializers.CaptureHeader)
    def put(self, request: Request, capture_id: UUID) -> Response:
        """Add a photograph or scan. The receipt comes only once it is durable.

        Sealed as `capture/<id>`: `visit`, `eye` (`right`, `left` or `unknown`), and optionally `field` and `bulk`;
        a newline; then the file.
        """
        opened = open_image(request, "capture", capture_id, serializers.CaptureHeader)
        visit = reach.visit_to_add_to(self.maker_of(opened), opened.document.pop("visit"))
        arrival = Arrival(capture_id, visit.id, opened.image, **opened.document)
        return self.acknowledge(opened, duplicate=receive_capture(self.sender_of(opened), visit, arrival))

    @extend_schema(responses={200: serializers.CaptureState, "default": serializers.Problem})
    def get(self, _request: Request, capture_id: UUID) -> Response:
        """One photograph's result."""
        return Response(capture_state(get_object_or_404(_captures_of(self.device), id=capture_id)))


class ThumbnailView(DeviceView):
    @extend_schema(responses={(200, "image/jpeg"): OpenApiTypes.BINARY, "default": serializers.Problem})
    def get(self, _request: Request, capture_id: UUID) -> HttpResponse:
        """A small copy of a photograph that this worker sent in the last seven days, once it has been analysed."""
        recent = Capture.objects.filter(
            visit__in=reach.visits_of(self.device), received_at__gte=timezone.now() - THUMBNAILS_FOR
        )
        capture = get_object_or_404(recent, id=capture_id)
        response = HttpResponse(view_thumbnail(self.device.user, capture), "image/jpeg")
        add_never_cache_headers(response)
        return response


class CaptureStates(DeviceView):
    @extend_schema(
        request=serializers.Ids, responses={200: serializers.CaptureState(many=True), "default": serializers.Problem}
    )
    def post(self, request: Request) -> Response:
        """The same for up to 200 photographs at once. Unknown ids are left out."""
        captures = _captures_of(self.device).filter(id__in=serializers.Ids.read(request.data)["ids"])
        return Response([capture_state(each) | {"site": each.site, "tray": each.tray} for each in _placed(captures)])


class FileView(DeviceView):
    @sealed_schema(serializers.FileHeader, CLOCK)
    def put(self, request: Request, capture_id: UUID) -> Response:
        """Add a camera's file, whose sender holds the consent: its visit is started and finished in the same step.

        Sealed as `file/<id>`: `participant`, `identity`, `visit`, `captured_at`, `eye` and optionally `bulk`
        and `camera`; a newline; then the file.
        """
        opened = open_image(request, "file", capture_id, serializers.FileHeader)
        bulk = opened.document.pop("bulk")
        upload = Upload(capture=capture_id, image=opened.image, **opened.document)
        duplicate = receive_file(self.sender, upload, bulk=bulk, device_now=device_now(request))
        reach.note_sent_file(self.device, capture_id)
        return opened.receipt(duplicate=duplicate)
