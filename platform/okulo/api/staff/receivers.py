"""The systems that results are sent to, and the results that have not arrived. No address or secret is given."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, Paged, Paging, call, page_of
from okulo.campaigns.models import Scope
from okulo.emr import receivers
from okulo.emr.models import Transmission


class ResultReceiver(Document):
    id = fields.UUIDField()
    name = fields.CharField()
    transport = fields.CharField()
    site = fields.UUIDField(source="site_id", allow_null=True)
    is_paused = fields.BooleanField()
    last_sent_at = fields.DateTimeField(allow_null=True)
    waiting = fields.IntegerField(source="transmissions.waiting.count")


class FailedResult(Document):
    receiver = fields.UUIDField(source="receiver_id")
    visit = fields.UUIDField(source="report_id")
    person = fields.UUIDField(source="report.person_id")
    attempts = fields.IntegerField()
    failed_at = fields.DateTimeField()
    error = fields.CharField()


class FailedResults(Paged):
    results = FailedResult(many=True)


class Receivers(CampaignView):
    scope = Scope.ADMINISTER

    @call("list_receivers", gives=ResultReceiver(many=True))
    def get(self, _request: Request) -> Response:
        """List the systems that results are sent to."""
        return Response(ResultReceiver(self.campaign.receivers.all(), many=True).data)


class Failures(CampaignView):
    scope = Scope.ADMINISTER

    @call("list_failed_results", query=Paging, gives=FailedResults)
    def get(self, _request: Request) -> Response:
        """List the results that were tried and have yet to be taken, oldest first."""
        failing = Transmission.objects.failing().filter(receiver__campaign=self.campaign).select_related("report")
        page, more = page_of(failing.order_by("failed_at", "id"), self.query(Paging)["page"])
        return Response(FailedResults({"results": page, "more": more}).data)


class Retry(CampaignView):
    scope = Scope.ADMINISTER

    @call("retry_receiver")
    def post(self, _request: Request, receiver_id: UUID) -> Response:
        """Have everything that waits for a receiver sent again now."""
        receivers.try_again(self.user, get_object_or_404(self.campaign.receivers, id=receiver_id))
        return Response(status=204)
