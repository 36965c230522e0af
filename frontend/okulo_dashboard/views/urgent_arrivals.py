"""Letting an urgent case go before the one that a reader's page has fetched ahead."""

from uuid import UUID

from django.http import HttpResponse, JsonResponse

from okulo.campaigns.access import Ability, require_anywhere
from okulo.grading import queue
from okulo_dashboard.http import SignedInRequest
from okulo_dashboard.views.case import readable
from okulo_dashboard.views.queue import FilterForm


def overtaken(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    """Says whether an urgent case that fits the reader's filters has arrived since this one was fetched."""
    visit = readable(request, visit_id)
    filters = FilterForm(request.GET, require_anywhere(request.user, Ability.grade)).filters
    return JsonResponse({"overtaken": queue.urgent_ahead_of(request.user, visit, filters)})
