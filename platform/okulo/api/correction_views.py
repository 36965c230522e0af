"""Corrections from a phone's queue. Each has an id of its own, so it may safely be sent again."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.utils.translation import gettext
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import reach, serializers
from okulo.api.sealed import Opened, SealedView, open_body, sealed_schema
from okulo.campaigns.models import Device
from okulo.field import mistakes
from okulo.field.corrections import Outcome, apply_once
from okulo.field.visit_edits import Edit, edit_visit


class CorrectionView(SealedView):
    def correct(self, opened: Opened, change: Callable[[Device, dict[str, Any]], Outcome]) -> Response:
        outcome = apply_once(opened.id, lambda: change(self.maker_of(opened), opened.document))
        receipt = self.acknowledge(opened, duplicate=outcome.duplicate)
        if outcome.not_applied:
            receipt.data["not_applied"] = gettext(outcome.not_applied)
        if outcome.set_aside:
            receipt.data["set_aside"] = {name: gettext(problem) for name, problem in outcome.set_aside.items()}
        return receipt


class EditView(CorrectionView):
    @sealed_schema(serializers.VisitEdit)
    def put(self, request: Request, correction_id: UUID) -> Response:
        """Correct a visit's answers, or its person's details. Sealed as `edit/<id>`."""
        return self.correct(open_body(request, "edit", correction_id, serializers.VisitEdit), _edit)


class CancellationView(CorrectionView):
    @sealed_schema(serializers.VisitCancellation)
    def put(self, request: Request, correction_id: UUID) -> Response:
        """Delete a visit that was a mistake, with its photographs. Sealed as `cancellation/<id>`."""
        return self.correct(open_body(request, "cancellation", correction_id, serializers.VisitCancellation), _cancel)


class CaptureChangeView(CorrectionView):
    @sealed_schema(serializers.CaptureChange)
    def put(self, request: Request, correction_id: UUID) -> Response:
        """Move a photograph to another eye, field or visit, or remove it. Sealed as `capture-change/<id>`."""
        return self.correct(open_body(request, "capture-change", correction_id, serializers.CaptureChange), _change)


def _edit(maker: Device, given: dict[str, Any]) -> Outcome:
    visit = reach.visit_to_correct(maker, given.pop("visit"))
    return edit_visit(maker.user, visit, Edit(**given))


def _cancel(maker: Device, given: dict[str, Any]) -> Outcome:
    visit = reach.visit_to_correct(maker, given.pop("visit"))
    return mistakes.cancel_visit(maker.user, visit, **given)


def _change(maker: Device, given: dict[str, Any]) -> Outcome:
    capture = reach.capture_to_correct(maker, given.pop("capture"))
    target = reach.visit_to_move_to(maker, given.pop("visit")) if "visit" in given else None
    return mistakes.change_capture(maker.user, capture, mistakes.CaptureChange(target, **given))
