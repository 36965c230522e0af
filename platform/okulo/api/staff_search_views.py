"""Finding people by name, for staff. Phones use `person_views`, which gives no names."""

from django.db.models import Prefetch, prefetch_related_objects
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import serializers, staff_serializers
from okulo.api.authentication import StaffView
from okulo.campaigns.models import Scope
from okulo.care.shown_steps import steps_shown_to
from okulo.people.search import Match, search
from okulo.screening.models import Visit


class PeopleSearch(StaffView):
    scope = Scope.READ_PEOPLE

    @extend_schema(
        request=staff_serializers.SearchText,
        responses={200: staff_serializers.SearchResults, "default": serializers.Problem},
    )
    def post(self, request: Request) -> Response:
        """Find people by part of a name, a code, record number, phone or date of birth, each with their next step."""
        given = staff_serializers.SearchText.read(request.data)
        found = search(self.token.user, [self.token.campaign_id], given["text"], given["page"])
        people = [match.person for match in found.matches]
        prefetch_related_objects(people, Prefetch("visits", Visit.objects.order_by("-captured_at")))
        steps = steps_shown_to(self.token.user, people)
        results = [_describe(match) | {"next_step": steps.get(match.person.id)} for match in found.matches]
        return Response(staff_serializers.SearchResults({"results": results, "more": found.has_more}).data)


def _describe(match: Match) -> dict[str, object]:
    person = match.person
    return {
        "id": person.id,
        "code": person.code,
        "name": match.identity.get("name", ""),
        "reference": match.identity.get("reference") or None,
        "sex": person.sex or None,
        "birth_year": person.birth_year,
        "village": match.identity.get("village"),
        "status": person.status,
        "visits": person.visits.all(),
    }
