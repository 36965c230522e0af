"""Visits and their photographs."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.fields import DateTimeField
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import documents
from okulo.api.authentication import DeviceView
from okulo.api.sealed import open_body, sealed_schema
from okulo.api.wire import CLOCK_HEADER, LARGEST_CAPTURE
from okulo.errors import Refusal, RefusedError
from okulo.screening import intake
from okulo.screening.clock import true_capture_time
from okulo.screening.models import Capture


def _capture_state(capture: Capture) -> dict[str, object]:
    result = getattr(capture, "result", None)
    return {
        "id": capture.id,
        "eye": capture.eye,
        "error": (result and result.error) or None,
        "result": result and result.summary,
    }


class VisitView(DeviceView):
    @sealed_schema(OpenApiParameter(CLOCK_HEADER, OpenApiTypes.DATETIME, "header", description="Its clock now."))
    def put(self, request: Request, visit_id: UUID) -> Response:
        """Start a visit.

        Sealed as `visit/<id>`: `participant` (a UUID), `identity` (`name`, and optionally `phone` and
        `date_of_birth`), `consent` (`given` or `held_by_sender`) and `captured_at`.
        """
        opened = open_body(request, "visit", visit_id, documents.VisitStart)
        clock = request.headers.get(CLOCK_HEADER)
        device_now = DateTimeField().to_internal_value(clock) if clock else None
        duplicate = intake.start_visit(
            self.device,
            visit_id,
            participant_id=opened.document["participant"],
            identity=opened.document["identity"],
            consent=opened.document["consent"],
            captured_at=true_capture_time(opened.document["captured_at"], device_now, timezone.now()),
        )
        return opened.receipt(duplicate=duplicate)

    @extend_schema(responses={200: documents.VisitState, "default": documents.Problem})
    def get(self, _request: Request, visit_id: UUID) -> Response:
        """Each photograph's result, and the reader's decision."""
        visit = get_object_or_404(self.visits.select_related("participant"), id=visit_id)
        state = {
            "id": visit.id,
            "code": visit.participant.code,
            "captures": [_capture_state(capture) for capture in visit.captures.select_related("result")],
            "follow_up": None if visit.unread else visit.follow_ups.last(),
        }
        return Response(documents.VisitState(state).data)


class FinishView(DeviceView):
    @sealed_schema()
    def put(self, request: Request, visit_id: UUID) -> Response:
        """Say that all photographs have been sent, so the visit can be read at once.

        Sealed as `finish/<id>`: `absent_eyes`, a list that may hold `right` or `left`.
        """
        opened = open_body(request, "finish", visit_id, documents.VisitFinish)
        visit = get_object_or_404(self.visits, id=visit_id)
        return opened.receipt(duplicate=intake.finish_visit(self.device, visit, opened.document["absent_eyes"]))


class CaptureView(DeviceView):
    @sealed_schema()
    def put(self, request: Request, capture_id: UUID) -> Response:
        """Add a photograph. The receipt comes only once it is durable.

        Sealed as `capture/<id>`: `visit` and `eye` (`right`, `left` or `unknown`), a newline, then the file.
        """
        opened = open_body(request, "capture", capture_id, documents.CaptureHeader, LARGEST_CAPTURE)
        if not opened.image:
            raise RefusedError(Refusal.invalid, "The envelope holds no image.")
        visit = get_object_or_404(self.visits, id=opened.document["visit"])
        duplicate = intake.receive_capture(self.device, visit, capture_id, opened.document["eye"], opened.image)
        return opened.receipt(duplicate=duplicate)

    @extend_schema(responses={200: documents.CaptureState, "default": documents.Problem})
    def get(self, _request: Request, capture_id: UUID) -> Response:
        """One photograph's result."""
        captures = Capture.objects.filter(visit__campaign=self.device.campaign_id).select_related("result")
        return Response(_capture_state(get_object_or_404(captures, id=capture_id)))
