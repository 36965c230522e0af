"""The reading queue, a case as its reader may see it, and its pictures. `reading_views` takes the grades."""

from uuid import UUID

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.analysis.captures import captures_with_results
from okulo.analysis.visit_results import eye_results_of
from okulo.api import grades
from okulo.api.reading_serializers import FINAL, StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, Paged, Paging, call, chosen, page_of
from okulo.api.staff.care import CareView
from okulo.api.staff.lists import WaitingCase
from okulo.campaigns.models import Scope
from okulo.campaigns.protocols import present_protocol
from okulo.care.referred_visits import open_referred_image
from okulo.clinical.consensus import AwaitedRead
from okulo.filing import corrections
from okulo.grading import opinions, queue, readings
from okulo.grading.models import Priority
from okulo.people.identity import age_of
from okulo.pictures.images import open_image
from okulo.screening.models import Capture, Eye, RetinalField, Visit


class QueueFilter(StrictDocument):
    priority = fields.IntegerField(min_value=min(Priority), max_value=max(Priority), required=False)
    awaited_read = fields.ChoiceField([each.value for each in AwaitedRead], required=False)


class QueueQuery(QueueFilter, Paging):
    pass


class WaitingCases(Paged):
    results = WaitingCase(many=True)


class Ticket(StrictDocument):
    ticket = fields.UUIDField()


class CasePicture(Document):
    id = fields.UUIDField()
    eye = fields.CharField()
    field = fields.CharField()
    slices = fields.IntegerField(help_text="The B-scans of an OCT scan, or 0 for a photograph.")
    is_viewable = fields.BooleanField()
    covered = fields.BooleanField(help_text="The model saw no retina in it, so it is given only with `uncover`.")


class OpenedCase(Document):
    visit = fields.UUIDField()
    code = fields.CharField()
    captured_at = fields.DateTimeField()
    age = fields.IntegerField(allow_null=True)
    sex = fields.CharField()
    history = fields.DictField(help_text="The visit's `context`.")
    state = fields.CharField(help_text="`final`, or the read that the case awaits.")
    revision = fields.IntegerField()
    ticket = fields.UUIDField(allow_null=True, help_text="Null unless the case is now held for you, for ten minutes.")
    pictures = CasePicture(many=True)
    model = fields.ListField(child=fields.DictField(), allow_null=True, help_text="Null until you may see it.")
    readings = fields.ListField(child=fields.DictField(), allow_null=True, help_text="Null until you may see them.")
    seen = fields.IntegerField(allow_null=True, help_text="Send it with an adjudication or an amendment.")


class NextCase(Document):
    case = OpenedCase(allow_null=True, help_text="Null if none is waiting for you.")


class PictureQuery(StrictDocument):
    slice = fields.IntegerField(min_value=0, default=0)


class ReadersPictureQuery(PictureQuery):
    uncover = fields.BooleanField(default=False)


class VisitMove(StrictDocument):
    person = fields.UUIDField()


class PictureCorrection(StrictDocument):
    person = fields.UUIDField(required=False, help_text="Whose it really is.")
    eye = fields.ChoiceField(Eye.choices, required=False)
    field = fields.ChoiceField(RetinalField.choices, required=False)


class CaseView(CampaignView):
    scope = Scope.GRADE

    def visit(self, visit_id: UUID) -> Visit:
        return get_object_or_404(self.campaign.visits.select_related("case", "person"), id=visit_id, erased=False)

    def capture(self, capture_id: UUID) -> Capture:
        return get_object_or_404(Capture, id=capture_id, visit__campaign=self.campaign)

    def opened(self, visit_id: UUID) -> dict[str, object]:
        ticket = queue.open_case(self.user, self.visit(visit_id))
        visit = self.visit(visit_id)
        captures = captures_with_results(visit)
        case: dict[str, object] = {
            "visit": visit.id,
            "code": visit.code,
            "captured_at": visit.captured_at,
            "age": age_of(visit.person, timezone.localdate(visit.captured_at)),
            "sex": visit.person.sex,
            "history": visit.context,
            "state": visit.case.awaited_read if visit.case.unread else FINAL,
            "revision": visit.case.revision,
            "ticket": ticket,
            "pictures": captures,
        }
        if opinions.may_see_model(self.user, visit):
            scheme = present_protocol(self.campaign).scheme
            results = eye_results_of(visit, captures)
            case["model"] = [grades.describe_model({eye: result}, scheme) for eye, result in results]
        if opinions.may_see_readings(self.user, visit):
            standing = readings.standing_readings(visit)
            case["readings"] = [grades.describe_findings(each.findings(), each.scheme) for each in standing]
            case["seen"] = visit.readings.count()
        return case


class Queue(CaseView):
    @call("list_queue", query=QueueQuery, gives=WaitingCases)
    def get(self, _request: Request) -> Response:
        """List the cases that wait for this reader, in order."""
        given = self.query(QueueQuery)
        number = given.pop("page")
        waiting = queue.waiting_for(self.user, given | {"campaign": self.campaign.id})
        cases, more = page_of(waiting.prefetch_related("visit"), number)
        return Response(WaitingCases({"results": cases, "more": more}).data)


class TakeNext(CaseView):
    @call("take_next_case", takes=QueueFilter, gives=NextCase)
    def post(self, request: Request) -> Response:
        """Take the next case, and give back any other that you hold."""
        visit = queue.take_next(self.user, QueueFilter.read(request.data) | {"campaign": self.campaign.id})
        return Response(NextCase({"case": visit and self.opened(visit.id)}).data)


class Release(CaseView):
    @call("release_case", takes=Ticket)
    def post(self, request: Request) -> Response:
        """Give a case back ungraded."""
        queue.release(self.user, Ticket.read(request.data)["ticket"])
        return Response(status=204)


class OpenCase(CaseView):
    @call("open_case", gives=OpenedCase)
    def post(self, _request: Request, visit_id: UUID) -> Response:
        """Open a case, and hold it if it is waiting for you."""
        return Response(OpenedCase(self.opened(visit_id)).data)


class Picture(CaseView):
    @call("get_picture", query=ReadersPictureQuery, gives="image/jpeg")
    def get(self, _request: Request, capture_id: UUID) -> HttpResponse:
        """Get the anonymised copy of a photograph, or one slice of a scan."""
        capture = self.capture(capture_id)
        given = self.query(ReadersPictureQuery)
        return HttpResponse(open_image(self.user, capture, given["slice"], uncover=given["uncover"]), "image/jpeg")


class ReferredPicture(CaseView, CareView):
    scope = Scope.REFERRALS

    @call("get_referred_picture", query=PictureQuery, gives="image/jpeg")
    def get(self, _request: Request, capture_id: UUID) -> HttpResponse:
        """Get a picture of a visit that led to a referral."""
        capture = self.capture(capture_id)
        self.step_of(capture.visit.person_id)
        jpeg = open_referred_image(self.user, capture, self.query(PictureQuery)["slice"])
        return HttpResponse(jpeg, "image/jpeg")


class MoveVisit(CaseView):
    scope = Scope.REGISTER

    @call("move_visit", takes=VisitMove)
    def post(self, request: Request, visit_id: UUID) -> Response:
        """Give a visit, with its grades, to the person whose it really is."""
        visit = self.visit(visit_id)
        corrections.move_visit(self.user, visit, self.person(VisitMove.read(request.data)["person"]))
        return Response(status=204)


class CorrectPicture(CaseView):
    scope = Scope.REGISTER

    @call("correct_picture", takes=PictureCorrection)
    def post(self, request: Request, capture_id: UUID) -> Response:
        """Change which eye or field a picture shows, or whose it is. A visit that was read goes back to a reader."""
        capture = self.capture(capture_id)
        given = PictureCorrection.read(request.data)
        person = chosen(self.campaign.people.all(), given, "person")
        with transaction.atomic():
            corrections.relabel_picture(self.user, capture, eye=given.get("eye"), field=given.get("field"))
            if person:
                corrections.move_picture(self.user, self.capture(capture_id), person)
        return Response(status=204)
