"""Finding a returning person. No answer holds a name, so a stolen phone can learn none."""

from datetime import timedelta

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.accounts.throttle import count_attempt
from okulo.api import serializers
from okulo.api.authentication import DeviceView
from okulo.audit import log
from okulo.audit.models import Action
from okulo.clinical.steps import Kind
from okulo.people import matching
from okulo.screening.models import Booking

SEARCHES_ALLOWED = 60
MOST_EXPECTED = 5000
EXPECTED_WITHIN = timedelta(days=90)


class Search(DeviceView):
    @extend_schema(
        request=serializers.Sought, responses={200: serializers.Found(many=True), "default": serializers.Problem}
    )
    def post(self, request: Request) -> Response:
        """By code, by record number, or by any two of name, phone and date of birth."""
        given = serializers.Sought.read(request.data)
        campaign_id = self.device.campaign_id
        count_attempt("participant search", str(self.device.id), SEARCHES_ALLOWED)
        condition = matching.with_code(given.get("code", "")) | matching.same_person(campaign_id, given)
        found = [each for each in matching.people_matching(campaign_id, condition) if not each.erased_at]
        for subject in [str(each.id) for each in found] or [""]:
            log.record(Action.PERSON_SOUGHT, self.device.user, campaign_id, subject, f"device {self.device.id}")
        return Response(serializers.Found(found, many=True).data)


class Expected(DeviceView):
    @extend_schema(responses={200: serializers.ExpectedIds, "default": serializers.Problem})
    def get(self, _request: Request) -> Response:
        """The ids of people who are invited or due back, so that their codes can be recognised offline."""
        campaign = self.device.campaign
        steps = campaign.next_steps.order_by("-due_on").values_list("person", flat=True)
        soon = steps.filter(due_on__lte=timezone.localdate() + EXPECTED_WITHIN)
        booked = Booking.objects.to_come().filter(day__campaign=campaign).order_by("day__date")
        lists = [
            booked.values_list("person", flat=True),
            soon.filter(kind=Kind.RETAKE),
            soon.filter(kind=Kind.RECALL),
            steps.filter(kind=Kind.INVITE),
        ]
        return Response({"ids": list(dict.fromkeys(each for ids in lists for each in ids[:MOST_EXPECTED]))})
