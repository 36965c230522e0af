"""Starting, finishing and following visits."""

from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.analysis.visit_results import whole_verdict_of
from okulo.api import reach, serializers
from okulo.api.authentication import DeviceView
from okulo.api.capture_views import capture_state
from okulo.api.device_clock import CLOCK, device_now
from okulo.api.sealed import SealedView, open_body, sealed_schema
from okulo.common.errors import Refusal, RefusedError
from okulo.field import typed_codes
from okulo.screening import intake
from okulo.screening.clock import true_capture_time
from okulo.screening.models import Visit

AS_RECORDED = ("captured_at", "context", "finished", "absent_eyes", "skipped_eyes")


def _visit_states(visits: QuerySet[Visit]) -> list[dict[str, object]]:
    states = []
    for visit in visits.select_related("campaign", "case", "step__facility").prefetch_related("captures__result"):
        captures = list(visit.captures.all())
        verdict = None if visit.erased else whole_verdict_of(visit, captures)
        states.append(
            {
                "id": visit.id,
                "code": visit.code,
                "participant": visit.person_id,
                "site": visit.site_id,
                "camera": visit.camera_id,
                **{name: getattr(visit, name) for name in AS_RECORDED},
                "graded": not visit.case.unread and not visit.erased,
                "erased": visit.erased,
                "captures": list(map(capture_state, captures)),
                "result": verdict.summary() if verdict else None,
                "follow_up": None if visit.erased else getattr(visit, "step", None),
            }
        )
    return states


class VisitView(SealedView):
    @sealed_schema(serializers.VisitStart, CLOCK)
    def put(self, request: Request, visit_id: UUID) -> Response:
        """Start a visit.

        Sealed as `visit/<id>`: `participant` (a UUID), `consent` (`given` or `held_by_sender`) and `captured_at`;
        `identity` for a new person; and optionally `code`, `context`, `site` and `camera`.
        """
        opened = open_body(request, "visit", visit_id, serializers.VisitStart)
        captured_at = true_capture_time(opened.document.pop("captured_at"), device_now(request), timezone.now())
        code = opened.document.pop("code", "")
        start = intake.VisitStart(captured_at=captured_at, **opened.document)
        sender = self.sender_of(opened)
        receipt = self.acknowledge(opened, duplicate=typed_codes.start_visit(sender, visit_id, start, code))
        if problems := intake.problems_with(sender, start):
            receipt.data["set_aside"] = problems
        return receipt

    @extend_schema(responses={200: serializers.VisitState, "default": serializers.Problem})
    def get(self, _request: Request, visit_id: UUID) -> Response:
        """Each photograph's result, the model's for the person, and the readers' decision."""
        states = _visit_states(reach.visits_of(self.device).filter(id=visit_id))
        if not states:
            raise RefusedError(Refusal.not_found)
        return Response(serializers.VisitState(states[0]).data)


class VisitStates(DeviceView):
    @extend_schema(
        request=serializers.Ids, responses={200: serializers.VisitState(many=True), "default": serializers.Problem}
    )
    def post(self, request: Request) -> Response:
        """The same for up to 200 visits at once. Unknown ids, and other workers' visits, are left out."""
        visits = reach.visits_of(self.device).filter(id__in=serializers.Ids.read(request.data)["ids"])
        return Response(serializers.VisitState(_visit_states(visits), many=True).data)


class FinishView(SealedView):
    @sealed_schema(serializers.VisitFinish)
    def put(self, request: Request, visit_id: UUID) -> Response:
        """Say that all photographs have been sent, so the visit can be read at once.

        Sealed as `finish/<id>`: `absent_eyes`, a list that may hold `right` or `left`, and `skipped_eyes`.
        """
        opened = open_body(request, "finish", visit_id, serializers.VisitFinish)
        visit = reach.visit_to_add_to(self.maker_of(opened), visit_id)
        duplicate = intake.finish_visit(self.sender_of(opened), visit, **opened.document)
        return self.acknowledge(opened, duplicate=duplicate)
