"""Finding people by name, for staff. Phones use `person_views`, which gives no names."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import serializers, staff_serializers
from okulo.api.authentication import StaffView
from okulo.campaigns.models import Scope
from okulo.care.shown_steps import step_shown_to
from okulo.people import matching
from okulo.people.identity import match_keys, open_identity, plain_words
from okulo.people.models import Person


class PeopleSearch(StaffView):
    scope = Scope.READ_PEOPLE

    @extend_schema(
        request=staff_serializers.SearchText,
        responses={200: staff_serializers.SearchResults, "default": serializers.Problem},
    )
    def post(self, request: Request) -> Response:
        """Find people by a whole code, record number, name or phone number, best first, each with their next step."""
        text = staff_serializers.SearchText.read(request.data)["text"]
        people = matching.search(self.token.campaign_id, text)
        people.sort(key=lambda person: _rank(person, text))
        return Response(staff_serializers.SearchResults({"results": [self._describe(each) for each in people]}).data)

    def _describe(self, person: Person) -> dict[str, object]:
        identity = open_identity(self.token.user, person)
        return {
            "id": person.id,
            "code": person.code,
            "name": identity.get("name", ""),
            "reference": identity.get("reference") or None,
            "visits": person.visits.order_by("-captured_at"),
            "next_step": step_shown_to(self.token.user, person),
        }


def _rank(person: Person, text: str) -> tuple[bool, float]:
    """Puts first whoever has the text as their own code or record number, and then those who were seen last."""
    reference_key = match_keys(person.campaign_id, {"reference": text})["reference_key"]
    is_exact = person.reference_key == reference_key or plain_words(person.code) == plain_words(text)
    last_seen = person.last_visit_at or person.created_at
    return not is_exact, -last_seen.timestamp()
