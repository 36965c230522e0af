from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for
from okulo.care.models import NextStep
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import opinions, queue, readings, workflow
from okulo.screening.models import Visit
from okulo_dashboard.case_page import Shown, describe, model_opinion, read_submission
from okulo_dashboard.http import SignedInRequest, from_script


def readable(request: SignedInRequest, visit_id: UUID | str) -> Visit:
    visits = Visit.objects.filter(campaign__in=campaigns_for(request.user, Ability.grade))
    return get_object_or_404(visits.select_related("campaign"), id=visit_id)


def case(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    visit = readable(request, visit_id)
    if request.method == "POST":
        workflow.save_reading(request.user, visit, read_submission(visit, request.POST))
        return _saved(request, visit)
    return show_case(request, visit)


def show_case(
    request: SignedInRequest, visit: Visit, template: str = "dashboard/case.html", ticket: UUID | None = None
) -> HttpResponse:
    reader = request.user
    held = queue.open_case(reader, visit, ticket)
    visit.case.refresh_from_db()
    shown = Shown(bool(held), opinions.may_see_model(reader, visit), opinions.may_see_readings(reader, visit))
    context = describe(visit, shown) | {"action": reverse("case", args=[visit.id]), "leased": held}
    if not held:
        context["follow_up"] = _next_step(request, visit) if shown.readings else None
        context["has_read"], context["amendable"] = queue.has_read(reader, visit), readings.amendable(reader, visit)
    return render(request, template, context)


def amend(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    visit = readable(request, visit_id)
    if request.method == "POST":
        workflow.amend_reading(request.user, visit, read_submission(visit, request.POST))
        return _saved(request, visit)
    amended = readings.amendable(request.user, visit)
    if amended is None:
        raise RefusedError(Refusal.conflict, _("You have no grade here that can be amended."))
    queue.open_case(request.user, visit)
    shown = Shown(form=True, model=True, readings=True, amending=amended)
    return render(request, "dashboard/case.html", describe(visit, shown) | {"action": request.path})


def _next_step(request: SignedInRequest, visit: Visit) -> NextStep | None:
    return NextStep.objects.visible_to(request.user).filter(person=visit.person_id).first()


def _saved(request: SignedInRequest, visit: Visit) -> HttpResponse:
    if not from_script(request):
        return redirect("case", visit.id)
    visit.case.refresh_from_db()
    said = [
        (each.get_eye_display(), model_opinion(each.result.summary))
        for each in visit.captures.exclude(result=None).select_related("result")
    ]
    context = {"visit": visit, "follow_up": _next_step(request, visit), "opinions": [each for each in said if each[1]]}
    return JsonResponse(
        {"url": reverse("case", args=[visit.id]), "outcome": render_to_string("dashboard/saved.html", context)}
    )


@require_POST
def hold(request: SignedInRequest, visit_id: UUID, ticket: UUID) -> HttpResponse:
    """The viewer renews a reader's lease while they work, and gives up all its cases as the tab closes."""
    visit = readable(request, visit_id)
    if "release" in request.POST:
        queue.release(request.user, ticket)
    else:
        queue.renew(request.user, visit, ticket)
    return HttpResponse(status=204)
