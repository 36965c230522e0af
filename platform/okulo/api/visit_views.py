"""Visits and their photographs."""

from dataclasses import replace
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext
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
from okulo.referrals.follow_ups import decided
from okulo.screening import intake
from okulo.screening.clock import true_capture_time
from okulo.screening.models import Capture, Visit

CLOCK = OpenApiParameter(CLOCK_HEADER, OpenApiTypes.DATETIME, "header", description="The device's clock now.")


def _capture_state(capture: Capture) -> dict[str, object]:
    result = None if capture.visit.erased else getattr(capture, "result", None)
    error = "This person's images have been erased." if capture.visit.erased else result and result.error
    summary = {"triage": "retake"} if capture.visit.erased else result and result.summary
    return {"id": capture.id, "eye": capture.eye, "error": gettext(error) if error else None, "result": summary}


def _visit_states(visits: QuerySet[Visit]) -> list[dict[str, object]]:
    states = []
    for visit in visits.prefetch_related("captures__result", "follow_ups__facility"):
        follow_up = None if visit.erased else decided(visit)
        states.append(
            {
                "id": visit.id,
                "code": visit.code,
                "erased": visit.erased,
                "captures": list(map(_capture_state, visit.captures.all())),
                "follow_up": follow_up if follow_up and (follow_up.is_referral or not visit.unread) else None,
            }
        )
    return states


class VisitView(DeviceView):
    @sealed_schema(CLOCK)
    def put(self, request: Request, visit_id: UUID) -> Response:
        """Start a visit.

        Sealed as `visit/<id>`: `participant` (a UUID), `consent` (`given` or `held_by_sender`) and `captured_at`;
        `identity` for a new participant; and optionally `context`, `site` and `camera`.
        """
        opened = open_body(request, "visit", visit_id, documents.VisitStart)
        clock = request.headers.get(CLOCK_HEADER)
        device_now = DateTimeField().to_internal_value(clock) if clock else None
        captured_at = true_capture_time(opened.document["captured_at"], device_now, timezone.now())
        start = replace(intake.VisitStart(**opened.document), captured_at=captured_at)
        return opened.receipt(duplicate=intake.start_visit(self.sender, visit_id, start))

    @extend_schema(responses={200: documents.VisitState, "default": documents.Problem})
    def get(self, _request: Request, visit_id: UUID) -> Response:
        """Each photograph's result, and the readers' decision."""
        states = _visit_states(self.visits.filter(id=visit_id))
        if not states:
            raise RefusedError(Refusal.not_found)
        return Response(documents.VisitState(states[0]).data)


class VisitStates(DeviceView):
    @extend_schema(
        request=documents.VisitIds, responses={200: documents.VisitState(many=True), "default": documents.Problem}
    )
    def post(self, request: Request) -> Response:
        """The same for up to 200 visits at once. Unknown ids are left out."""
        visits = self.visits.filter(id__in=documents.VisitIds.read(request.data)["ids"])
        return Response(documents.VisitState(_visit_states(visits), many=True).data)


class FinishView(DeviceView):
    @sealed_schema()
    def put(self, request: Request, visit_id: UUID) -> Response:
        """Say that all photographs have been sent, so the visit can be read at once.

        Sealed as `finish/<id>`: `absent_eyes`, a list that may hold `right` or `left`, and `skipped_eyes`.
        """
        opened = open_body(request, "finish", visit_id, documents.VisitFinish)
        visit = get_object_or_404(self.visits, id=visit_id)
        return opened.receipt(duplicate=intake.finish_visit(self.sender, visit, **opened.document))


class CaptureView(DeviceView):
    @sealed_schema()
    def put(self, request: Request, capture_id: UUID) -> Response:
        """Add a photograph or scan. The receipt comes only once it is durable.

        Sealed as `capture/<id>`: `visit`, `eye` (`right`, `left` or `unknown`), and optionally `field` and `bulk`;
        a newline; then the file.
        """
        opened = open_body(request, "capture", capture_id, documents.CaptureHeader, LARGEST_CAPTURE)
        if not opened.image:
            raise RefusedError(Refusal.invalid, "The envelope holds no image.")
        visit = get_object_or_404(self.visits, id=opened.document.pop("visit"))
        duplicate = intake.receive_capture(self.sender, visit, capture_id, opened.image, **opened.document)
        return opened.receipt(duplicate=duplicate)

    @extend_schema(responses={200: documents.CaptureState, "default": documents.Problem})
    def get(self, _request: Request, capture_id: UUID) -> Response:
        """One photograph's result."""
        captures = Capture.objects.filter(visit__campaign=self.device.campaign_id).select_related("result", "visit")
        needed = captures.only("eye", "visit__erased", "result__error", "result__summary")
        return Response(_capture_state(get_object_or_404(needed, id=capture_id)))
