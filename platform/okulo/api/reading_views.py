"""Grading a visit with a staff token, through the same services as the reading room.

A page knows what it showed its reader. A program doesn't, so where that matters it is refused once, told what it
has not seen, and must send that back.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.analysis.captures import captures_with_results, model_result_of
from okulo.api import grades
from okulo.api.authentication import StaffView
from okulo.api.reading_serializers import FINAL, Grades, ReadingProblem, SavedReading
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Scope
from okulo.campaigns.protocols import present_protocol
from okulo.care.shown_steps import step_shown_to
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import queue, readings, workflow
from okulo.grading.models import AwaitedRead, Reading
from okulo.pictures import sides
from okulo.screening.models import Eye, Visit


class Readings(StaffView):
    scope = Scope.GRADE

    @extend_schema(request=Grades, responses={200: SavedReading, 201: SavedReading, "default": ReadingProblem})
    def post(self, request: Request, visit_id: UUID) -> Response:
        """Grade a visit, or with a `reason`, amend its grade. Sending the same grades again changes nothing."""
        visit = self._visit(visit_id)
        given = Grades.read(request.data)
        _check_analysed(visit)
        self._check_unchanged(visit, given.get("revision"))
        submission = self._submission(visit, given)

        earlier = self._same_reading(visit, submission)
        reading = earlier or self._save(visit, submission)
        visit = self._visit(visit_id)
        case = visit.case
        saved = {
            "id": reading.id,
            "duplicate": earlier is not None,
            "eyes": list(submission.findings),
            "case": {"state": case.awaited_read if case.unread else FINAL, "revision": case.revision},
            "next_step": step_shown_to(self.token.user, visit.person),
        }
        return Response(SavedReading(saved).data, 200 if earlier else 201)

    def _visit(self, visit_id: UUID) -> Visit:
        visits = self.token.campaign.visits.filter(erased=False).select_related("case")
        return get_object_or_404(visits, id=visit_id)

    def _check_unchanged(self, visit: Visit, revision: int | None) -> None:
        """Keeps a repeated request from grading photographs that arrived after the first."""
        present = visit.case.revision
        last_read = visit.readings.filter(reader=self.token.user).order_by("revision").last()
        known = last_read.revision if revision is None and last_read else revision
        if known not in {None, present}:
            message = _("This visit's pictures have changed. Look again, then send your grades with its “revision”.")
            raise RefusedError(Refusal.stale, message, why="changed", revision=present)

    def _submission(self, visit: Visit, given: Mapping[str, Any]) -> workflow.Submission:
        """Checks the grades against the visit's pictures, and only then moves any whose side is given."""
        captures = captures_with_results(visit)
        named_sides = _by_capture(given["sides"], [capture.id for capture in captures])
        for capture in captures:
            capture.eye = named_sides.get(capture.id, capture.eye)
        unknown = [capture for capture in captures if capture.eye == Eye.UNKNOWN]
        if unknown and not given.get("unknown"):
            proposed = {str(capture.id): sides.proposed_side(capture) for capture in unknown}
            message = _("Nobody has said which eye some of these pictures show. Give their “sides” with your grades.")
            raise RefusedError(Refusal.invalid, message, why="unknown_side", proposed_sides=proposed)

        scheme = present_protocol(visit.campaign).scheme
        findings = readings.check_findings(captures, grades.findings_from(given, captures, scheme), scheme)
        if named_sides:
            sides.confirm_sides(self.token.user, visit, named_sides)
            visit.case.refresh_from_db()
        remarks = {"note": given["note"], "reason": given["reason"]}
        return workflow.Submission(
            visit.case.revision, findings, given.get("seen"), remarks=remarks, confirmed=given["confirm"]
        )

    def _same_reading(self, visit: Visit, submission: workflow.Submission) -> Reading | None:
        """Finds the reader's own standing reading, if this only repeats it and the case wants nothing more of them."""
        reader = self.token.user
        own = next((each for each in readings.standing_readings(visit) if each.reader == reader), None)
        if own and readings.changes_nothing(own, submission) and not queue.may_read(reader, visit):
            return own
        return None

    def _save(self, visit: Visit, submission: workflow.Submission) -> Reading:
        reader = self.token.user
        amended = None if queue.may_read(reader, visit) else readings.amendable(reader, visit)
        if amended and not submission.remarks["reason"]:
            message = _("This visit has been graded already. To amend that, give a “reason”.")
            raise RefusedError(Refusal.stale, message, why="already_graded")
        if amended and amended.reader == reader:
            submission = replace(submission, seen=visit.readings.count())

        log.record(Action.TOKEN_GRADED, reader, visit.campaign_id, visit.id, f"token {self.token.id}")
        service = workflow.amend_reading if amended else workflow.save_reading
        scheme = present_protocol(visit.campaign).scheme
        try:
            return service(reader, visit, submission)
        except workflow.SecondLookError as error:
            error.extra |= {
                "why": "second_look",
                "model": grades.describe_model(error.model_results, scheme),
                "readings": _describe(error.other_readings),
            }
            raise
        except RefusedError as error:
            is_adjudication = visit.case.awaited_read == AwaitedRead.ADJUDICATION and queue.may_read(reader, visit)
            if error.refusal == Refusal.stale and (amended or is_adjudication):
                _check_readings_seen(visit, submission.seen)
            raise


def _check_analysed(visit: Visit) -> None:
    """Refuses grades that the model could not yet be asked to check."""
    results = [model_result_of(capture) for capture in captures_with_results(visit)]
    if None in results or not (results or visit.finished):
        message = _("This visit's pictures are still arriving or being analysed. Try again shortly.")
        raise RefusedError(Refusal.stale, message, why="not_analysed")


def _check_readings_seen(visit: Visit, seen: int | None) -> None:
    count = visit.readings.count()
    if seen != count:
        message = _("Your grades would overrule other readings. Look at those, then send yours again with “seen”.")
        shown = _describe(readings.standing_readings(visit))
        raise RefusedError(Refusal.stale, message, why="unseen_readings", readings=shown, seen=count)


def _describe(others: Iterable[Reading]) -> list[dict[str, object]]:
    return [grades.describe_findings(reading.findings(), reading.scheme) for reading in others]


def _by_capture(named_sides: Mapping[str, str], capture_ids: Iterable[UUID]) -> dict[UUID, str]:
    ids = {str(each): each for each in capture_ids}
    if not named_sides.keys() <= ids.keys():
        raise RefusedError(Refusal.invalid, _("“sides” names a picture that is not in this visit."))
    return {ids[name]: side for name, side in named_sides.items()}
