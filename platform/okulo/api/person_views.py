"""Finding a returning person. No answer holds a name, since anyone in the campaign can be found."""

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
from okulo.people.identity import readable_identity
from okulo.people.likeness import has_a_name, may_be_one_person
from okulo.people.models import Person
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
        answers = [_described(each, given.get("name", "")) for each in found]
        return Response(serializers.Found(answers, many=True).data)


def _described(person: Person, name: str) -> dict[str, object]:
    """Gives enough to confirm who someone is, to a worker who already has their name."""
    identity = readable_identity(person)
    return {
        "id": person.id,
        "code": person.code,
        "last_visit_at": person.last_visit_at,
        "sex": person.sex or None,
        "birth_year": person.birth_year,
        "name_agrees": may_be_one_person({"name": name}, identity) if name and has_a_name(identity) else None,
    }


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
