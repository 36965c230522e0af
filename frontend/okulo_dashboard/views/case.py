"""Opening a case, to read it, review it or amend it."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.analysis.captures import captures_with_results
from okulo.campaigns.access import Ability, campaigns_for, may, require_anywhere
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import opinions, queue, readings, workflow
from okulo.grading.models import AwaitedRead, Reading
from okulo.screening.models import Eye, Visit
from okulo_dashboard.case_outcome import outcome_of
from okulo_dashboard.case_page import Shown, describe
from okulo_dashboard.case_saving import last_reading_by, require_same_reader, save_grades
from okulo_dashboard.http import SignedInRequest, page_of


def readable(request: SignedInRequest, visit_id: UUID | str) -> Visit:
    """Finds a visit in a campaign where the user reads."""
    require_same_reader(request)
    visits = Visit.objects.filter(campaign__in=campaigns_for(request.user, Ability.grade))
    return get_object_or_404(visits.select_related("campaign", "person", "case"), id=visit_id)


def case(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    """Shows a case, and takes a reader's grades of it."""
    visit = readable(request, visit_id)
    if request.method == "POST":
        return save_grades(request, visit, workflow.save_reading)
    return show_case(request, visit)


def show_case(
    request: SignedInRequest, visit: Visit, template: str = "dashboard/case.html", ticket: UUID | None = None
) -> HttpResponse:
    """Shows a case for grading if the reader can have it, and otherwise for review."""
    held = queue.open_case(request.user, visit, ticket)
    visit.case.refresh_from_db()
    context = _for_grading(request, visit) if held else _for_review(request, visit)
    return render(request, template, context | {"action": reverse("case", args=[visit.id]), "leased": held})


def _for_grading(request: SignedInRequest, visit: Visit) -> dict[str, Any]:
    reader = request.user
    own = next((each for each in readings.standing_readings(visit) if each.reader_id == reader.id), None)
    asks_sides = _must_ask_sides(request, visit)
    shown = Shown(
        form=not asks_sides,
        model=opinions.may_see_model(reader, visit),
        readings=opinions.may_see_readings(reader, visit),
        replaces=own,
    )
    return _context(request, visit, shown) | {
        "asks_sides": asks_sides,
        "second_look": _why_look_again(visit, own) if own else "",
        "is_adjudication": visit.case.awaited_read == AwaitedRead.ADJUDICATION,
    }


def _must_ask_sides(request: SignedInRequest, visit: Visit) -> bool:
    """Says whether pictures have no side, and no reader has yet been asked. One who couldn't tell may still grade."""
    was_asked = visit.case.has_been_read or request.GET.get("sides") == str(visit.id)
    return not was_asked and visit.captures.filter(eye=Eye.UNKNOWN).exists()


def _why_look_again(visit: Visit, own: Reading) -> str:
    if visit.case.awaited_read == AwaitedRead.FURTHER:
        return _("Nobody else is left to read this case. Look again, then change your grades or confirm them.")
    return str(workflow.SecondLookError(own, captures_with_results(visit)))


def _for_review(request: SignedInRequest, visit: Visit) -> dict[str, Any]:
    reader = request.user
    shown = Shown(model=opinions.may_see_model(reader, visit), readings=opinions.may_see_readings(reader, visit))
    is_with_colleague = queue.may_read(reader, visit)
    return _context(request, visit, shown) | {
        "outcome": None if is_with_colleague else outcome_of(reader, visit),
        "amendable": readings.amendable(reader, visit),
    }


def _context(request: SignedInRequest, visit: Visit, shown: Shown) -> dict[str, Any]:
    reader = request.user
    return describe(visit, shown) | {
        "may_adjudicate": may(reader, Ability.adjudicate, visit.campaign_id),
        "may_follow_up": may(reader, Ability.follow_up, visit.campaign_id),
        "may_move": shown.form or shown.readings,
        "last_reading": last_reading_by(reader, visit),
    }


def amend(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    """Shows a saved grade in the form, and takes the one that replaces it."""
    visit = readable(request, visit_id)
    if request.method == "POST":
        return save_grades(request, visit, workflow.amend_reading)
    amended = readings.amendable(request.user, visit)
    if amended is None:
        raise RefusedError(Refusal.conflict, _("You have no grade here that can be amended."))
    queue.open_case(request.user, visit)
    context = _context(request, visit, Shown(form=True, model=True, readings=True, replaces=amended))
    return render(request, "dashboard/case.html", context | {"action": request.path, "is_amendment": True})


def recent(request: SignedInRequest) -> HttpResponse:
    """Lists the cases that the reader has graded, newest first."""
    require_anywhere(request.user, Ability.grade)
    page = page_of(request, Reading.objects.recent_by(request.user))
    return render(request, "dashboard/case_recent.html", {"page": page})


@require_POST
def hold(request: SignedInRequest, visit_id: UUID, ticket: UUID) -> HttpResponse:
    """Renews a reader's lease while they work, and gives up all of a page's cases as its tab closes."""
    visit = readable(request, visit_id)
    if "release" in request.POST:
        queue.release(request.user, ticket)
    else:
        queue.renew(request.user, visit, ticket)
    return HttpResponse(status=204)
